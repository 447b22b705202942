import type { Provisioning } from '../config/provisioning.ts';
import { INSTALL_NAMESPACE } from '../model/settings.ts';
import { RejectedError, UsageError } from '../runtime/errors.ts';
import { type AdminAccess, removeApicAccount, setUpApicAccount } from './account.ts';
import { buildUserBody, buildUserDn } from './apic-user.ts';
import { ensureKeyPair } from './key-pair.ts';
import type { UserTerminal } from './terminal.ts';
import { renderManifests } from './render.ts';
import { type PinningOptions, isPinnable, pinControllers, readTrustedCertificates } from './trust.ts';

export interface ProvisionJob {
  provisioning: Provisioning;
  /** Contains the controller addresses to use from this machine. The daemon may use others. */
  pinning: PinningOptions;
  terminal: UserTerminal;
}

/** If `password` is undefined, the user is prompted for it. */
export interface AdminCredentials {
  username: string;
  password: string | undefined;
}

export async function fetchCertificates({ pinning, terminal }: ProvisionJob): Promise<void> {
  if (!isPinnable(pinning)) {
    throw new UsageError(
      'aci_config.apic_tls_cert already specifies the trusted certificates. To pin the controllers instead, remove it.',
    );
  }
  await pinControllers(pinning, terminal);
}

/** As in acc-provision, `--delete` overrides `--apic`. Passing both is often unintended, so ask for confirmation. */
export async function confirmUninstall({ provisioning, terminal }: ProvisionJob): Promise<void> {
  const target = `the APIC user ${provisioning.configuration.apic.username}, or its certificate ${provisioning.keyPair.certName}`;
  terminal.warn(`-a with -d deletes ${target}. A daemon that logs in with it can then no longer read the fabric.`);
  if ((await terminal.confirm('Delete?')) === false) throw new RejectedError('Nothing was removed.');
}

/** Returns the body that `--apic` would post for a new user, for an administrator to post. Makes no network request. */
export async function printApicUser({ provisioning, terminal }: ProvisionJob): Promise<string> {
  const { configuration, keyPair } = provisioning;
  const { username } = configuration.apic;
  const { key, certificate } = await ensureKeyPair(provisioning, terminal);
  terminal.printInfo(
    `Have an APIC administrator post this to /api/mo/${buildUserDn(username)}.json. ` +
      'If that user exists, APIC rejects it; they then post only its aaaUserCert, to the same address.',
  );
  terminal.warn('It contains a random password, which APIC requires and vmm-lite never uses. Treat it as a secret.');
  reportExistingSecret(provisioning, key, terminal);
  return `${JSON.stringify(buildUserBody(username, keyPair.certName, certificate), null, 2)}\n`;
}

/** Sets up the APIC user and its key, for an installation whose manifests come from the Helm chart. */
export async function setUpApicOnly(job: ProvisionJob, admin: AdminCredentials): Promise<void> {
  const { provisioning, terminal } = job;
  const { key } = await setUpApicAccount(provisioning, await prepareAdminAccess(job, admin), terminal);
  reportExistingSecret(provisioning, key, terminal);
}

export async function runUninstall(job: ProvisionJob, admin: AdminCredentials): Promise<void> {
  await removeApicAccount(job.provisioning, await prepareAdminAccess(job, admin), job.terminal);
  job.terminal.printInfo('The key files and the cluster are left as they are.');
}

/** Returns the manifests. With `admin`, sets up the APIC user first; without it, makes no network request. */
export async function runInstall(
  job: ProvisionJob,
  image: string,
  admin: AdminCredentials | undefined,
): Promise<string> {
  const { provisioning, pinning, terminal } = job;
  const { keyPair, deployment, configuration } = provisioning;
  reportSkipped(job);

  const access = admin && (await prepareAdminAccess(job, admin));
  const hasSameHosts = access?.apic.hosts.join() === configuration.apic.hosts.join();
  const trust = hasSameHosts
    ? access.trust
    : readTrustedCertificates({ ...pinning, apic: configuration.apic }, terminal);
  let key: string | undefined;
  if (access) {
    ({ key } = await setUpApicAccount(provisioning, access, terminal));
  } else if (!deployment.existingSecret) {
    ({ key } = await ensureKeyPair(provisioning, terminal));
    if (keyPair.key.text === undefined)
      terminal.warn('The new key is not registered in APIC. Repeat with --apic to add it.');
  }

  if (configuration.apic.skipTlsVerify) {
    terminal.warn('With daemon.insecure_skip_tls_verify, anyone who impersonates APIC controls which NADs exist.');
  } else if (!trust) {
    terminal.warn(
      "The daemon will trust only public CAs, which do not sign an APIC's factory certificate. " +
        'Pin the controllers with --fetch-certs, or set aci_config.apic_tls_cert; then render again.',
    );
  }
  reportExistingSecret(provisioning, key, terminal);
  return renderManifests(provisioning, { image, trust, key: deployment.existingSecret ? undefined : key });
}

function reportExistingSecret(
  { deployment, keyPair }: Provisioning,
  key: string | undefined,
  terminal: UserTerminal,
): void {
  const name = deployment.existingSecret;
  if (!name) return;
  const createCommand = `kubectl create secret generic ${name} -n ${INSTALL_NAMESPACE} --from-file=user.key=${keyPair.key.path}`;
  const isNew = key !== undefined && keyPair.key.text === undefined;
  terminal.printInfo(
    `The pods read user.key from the Secret ${name}.${isNew ? ` Put the new key there: ${createCommand}` : ''}`,
  );
}

function reportSkipped({ provisioning: { skipped }, terminal }: ProvisionJob): void {
  if (skipped.length > 0) terminal.printInfo(`Skipped, as they are acc-provision's: ${skipped.join(', ')}.`);
  if (skipped.includes('chained_cni_config')) {
    terminal.warn("vmm-lite does not replace chained CNI. Keep Cisco's controller for it, with AAEP monitoring off.");
  }
}

/** Determines the trusted certificates before prompting for the password. */
async function prepareAdminAccess(
  { pinning, terminal }: ProvisionJob,
  { username, password }: AdminCredentials,
): Promise<AdminAccess> {
  if (pinning.apic.skipTlsVerify)
    terminal.warn('The password is sent to a controller whose certificate is not verified.');
  else if (!pinning.apic.trust) await pinControllers(pinning, terminal);
  const resolvedPassword = password || (await terminal.promptSecret(`APIC password of ${username}:`));
  if (!resolvedPassword)
    throw new UsageError(`The password of ${username} is needed: set ACC_PROVISION_PASS, or pass -p.`);
  return {
    username,
    password: resolvedPassword,
    apic: pinning.apic,
    trust: readTrustedCertificates(pinning, terminal),
  };
}
