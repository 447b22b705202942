import { ApicError } from '../../apic/response.ts';
import { type ApicClient, buildClassPageRequest } from '../../apic/client.ts';
import { AAEP_CLASS } from '../../apic/queries.ts';
import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  buildWarnOutput,
} from '../../checks/check.ts';
import { markIfRetryable } from './attempt.ts';

const REACH_CHECK = 'APIC reach';
const CERTIFICATE_CHECK = 'APIC certificate';
const HEALTH_CHECK = 'APIC health';
export const LOGIN_CHECK = 'APIC login';
const APIC_CLUSTER_REMEDIATION = "Ask the network's administrator to look at System > Controllers in APIC.";

async function captureApicError(request: Promise<unknown>): Promise<ApicError | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof ApicError) return error;
    throw error;
  }
}

/** Checks each controller separately, because failover would mask a broken one. */
export async function checkControllers(client: ApicClient): Promise<CheckOutput[]> {
  const { hosts, username, login, skipTlsVerify } = client.settings;
  // The login page's query requires no credentials. Any response proves connectivity and a trusted certificate.
  const probeRequest = { method: 'GET', path: '/api/aaaListDomains.json' } as const;
  const probeErrors = await Promise.all(
    hosts.map((host) => captureApicError(client.transport.send(host, probeRequest, { secrets: [] }))),
  );
  const isAnyReachable = probeErrors.some((error) => error?.fault !== 'unreachable');

  const checks: CheckOutput[] = [];
  let isPasswordRejected = false;
  for (const [index, host] of hosts.entries()) {
    const hostname = host.replace('https://', '');
    const error = probeErrors[index];
    if (error?.fault === 'unreachable') {
      const remediation = "Check aci_config.apic_hosts, and the route from this machine, which may not be the pods'.";
      const skipDetail = `${hostname} does not respond.`;
      checks.push(
        markIfRetryable(
          error,
          (isAnyReachable ? buildWarnOutput : buildFailOutput)(
            REACH_CHECK,
            `${hostname}: ${error.message}.`,
            remediation,
          ),
        ),
      );
      checks.push(buildSkipOutput(CERTIFICATE_CHECK, skipDetail), buildSkipOutput(LOGIN_CHECK, skipDetail));
      continue;
    }
    checks.push(buildPassOutput(REACH_CHECK, `${hostname} responds.`));
    if (error?.fault === 'untrusted') {
      const remediation = "vmm-lite provision --fetch-certs shows the controllers' certificates, and pins them.";
      checks.push(
        buildFailOutput(CERTIFICATE_CHECK, `${hostname}: ${error.message}.`, remediation),
        buildSkipOutput(LOGIN_CHECK, `${hostname} is not trusted.`),
      );
      continue;
    }
    checks.push(
      skipTlsVerify
        ? buildWarnOutput(
            CERTIFICATE_CHECK,
            `${hostname} is not verified.`,
            'Set apic_tls_cert, and remove insecure_skip_tls_verify.',
          )
        : buildPassOutput(CERTIFICATE_CHECK, `${hostname} is trusted.`),
    );
    if (isPasswordRejected) {
      checks.push(
        buildSkipOutput(LOGIN_CHECK, `${hostname} was not tried, because repeated failed logins lock the account.`),
      );
      continue;
    }
    const loginError = await captureApicError(client.login.send(host, buildClassPageRequest(AAEP_CLASS, {}, 1)));
    isPasswordRejected = login.kind === 'password' && loginError?.fault === 'denied';
    checks.push(
      loginError
        ? markIfRetryable(
            loginError,
            buildFailOutput(
              LOGIN_CHECK,
              `${hostname}: ${loginError.message}.`,
              getLoginRemediation(loginError, login.kind),
            ),
          )
        : buildPassOutput(LOGIN_CHECK, `${hostname} accepts the ${login.kind} of ${username}.`),
    );
    if (!loginError) checks.push(await checkHealth(client, host, hostname));
  }
  return checks;
}

async function checkHealth(client: ApicClient, host: string, hostname: string): Promise<CheckOutput> {
  try {
    const health = await client.getHealth(host);
    switch (health.state) {
      case 'fit':
        return buildPassOutput(HEALTH_CHECK, `${hostname} reports every controller fully fit.`);
      case 'hidden': {
        const detail = `${hostname} does not expose the controllers' health to the APIC user, so a partitioned controller would be trusted.`;
        return buildWarnOutput(
          HEALTH_CHECK,
          detail,
          'Give the APIC user a role that may read infraWiNode, such as read-all.',
        );
      }
      case 'degraded':
        return buildWarnOutput(
          HEALTH_CHECK,
          `${hostname}: ${health.detail} Meanwhile, an orphaned NAD is deleted only after its grace period.`,
          APIC_CLUSTER_REMEDIATION,
        );
      case 'partitioned':
        return buildFailOutput(
          HEALTH_CHECK,
          `${hostname} is partitioned, so its data is ignored: ${health.detail}.`,
          APIC_CLUSTER_REMEDIATION,
        );
    }
  } catch (error) {
    if (!(error instanceof ApicError)) throw error;
    return markIfRetryable(error, buildFailOutput(HEALTH_CHECK, `${hostname}: ${error.message}.`, 'Try again.'));
  }
}

function getLoginRemediation({ fault }: ApicError, kind: 'key' | 'password'): string {
  if (fault !== 'denied') return 'Check that this host is an APIC, and that it is healthy.';
  return kind === 'key'
    ? 'vmm-lite provision --apic creates the user, or gives it the certificate.'
    : 'Check apic_username and APIC_PASSWORD.';
}
