import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  buildSkipOutputs,
  UNREACHABLE,
} from '../../checks/check.ts';
import { hasFailed } from '../../checks/finding.ts';
import { RACK_PARTS } from '../../checks/racks/racks.ts';
import { INSTALLED_CONFIG_MAP } from '../../cli/installation.ts';
import { CONFIGURATION_CHECK } from '../../cli/output.ts';
import type { CommandSession } from '../../cli/session.ts';
import { readKubernetesVersion } from '../../observe/cluster.ts';
import { observeParts, type ObservedParts } from '../../observe/observe.ts';
import { AbsentError, requireValue, type ObservationSource, UnavailableError } from '../../observe/source.ts';
import { TransientError, UsageError } from '../../runtime/errors.ts';
import { checkControllers, LOGIN_CHECK } from './apic.ts';
import { tryChecks, markIfRetryable, type CheckOutcome } from './attempt.ts';
import { checkCrds } from './crds.ts';
import { checkFabric, DOCTOR_FABRIC_CHECKS, FABRIC_PARTS } from './fabric.ts';
import { checkInjection, INJECTION_CHECK } from './injection.ts';
import {
  checkCiscoController,
  checkCiscoWebhook,
  checkDeletionGuard,
  checkLeader,
  checkMonitor,
  checkPodGuard,
} from './installation.ts';
import { checkNodes, NODE_CHECKS } from './nodes.ts';
import { checkOpenShift, OPENSHIFT_CHECK } from './openshift.ts';
import { checkPermissions } from './permissions.ts';

const CLUSTER_CHECK = 'cluster';
const DOCTOR_PARTS = [...FABRIC_PARTS, ...RACK_PARTS];

/** Checks the configuration and the APIC credentials that it references. */
async function checkConfiguration(session: CommandSession): Promise<CheckOutput> {
  const source = session.options.config ?? INSTALLED_CONFIG_MAP;
  try {
    await session.getApicClient();
    return buildPassOutput(CONFIGURATION_CHECK, `No error in ${source}.`);
  } catch (error) {
    if (error instanceof UnavailableError && error.reason !== 'invalid')
      return (error.reason === 'forbidden' ? buildSkipOutput : buildFailOutput)(
        CONFIGURATION_CHECK,
        error.detail,
        error.remediation,
      );
    if (error instanceof UsageError) return buildFailOutput(CONFIGURATION_CHECK, error.message, `Correct ${source}.`);
    if (!(error instanceof TransientError)) throw error;
    return markIfRetryable(
      error,
      buildFailOutput(CONFIGURATION_CHECK, error.message, 'Try again, or specify --config.'),
    );
  }
}

async function checkCluster(source: ObservationSource): Promise<CheckOutput> {
  try {
    return buildPassOutput(CLUSTER_CHECK, `Kubernetes ${await readKubernetesVersion({ source })} responds.`);
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    const remediation = 'Log in to the cluster, or choose another with --kubeconfig or --context.';
    return markIfRetryable(error, buildFailOutput(CLUSTER_CHECK, error.message, remediation));
  }
}

/** The monitor keeps the last status of a daemon that has stopped. */
function skipStaleMonitorCheck(checks: CheckOutput[]): CheckOutput[] {
  if (!checks.some((output) => output.check === 'leader' && hasFailed(output) && output.reason !== UNREACHABLE))
    return checks;
  const staleOutput = buildSkipOutput(
    'monitor',
    'The monitor was last reported ready, but no running daemon was found.',
  );
  return checks.map((output) => (output.check === 'monitor' && output.result === 'pass' ? staleOutput : output));
}

const rejectAsAbsent = (message: string): Promise<never> => Promise.reject(new AbsentError(message));

export async function runDoctorChecks(source: CommandSession): Promise<CheckOutput[]> {
  // A configuration without APIC credentials is sufficient for the cluster checks.
  const configuration = await source.getConfiguration().catch(() => undefined);
  const configurationCheck = await checkConfiguration(source);
  const [cluster, controllers] = await Promise.all([
    checkCluster(source),
    configurationCheck.result === 'pass'
      ? checkControllers(await source.getApicClient())
      : [buildSkipOutput('APIC', 'There is no configuration with APIC credentials.')],
  ]);
  // Send no more requests after APIC rejects the login, because repeated failed logins lock the account.
  const isLoggedIn = controllers.some(({ check, result }) => check === LOGIN_CHECK && result === 'pass');
  const guardedSource: ObservationSource = {
    ...source,
    getConfiguration: async () => configuration ?? rejectAsAbsent('There is no configuration.'),
    getFabric: () => (isLoggedIn ? source.getFabric() : rejectAsAbsent('Not logged in to APIC.')),
  };
  let observationPromise: Promise<ObservedParts<(typeof DOCTOR_PARTS)[number]>> | undefined;
  const getObservation = (): NonNullable<typeof observationPromise> =>
    (observationPromise ??= observeParts(guardedSource, DOCTOR_PARTS));

  const api = source.getKubeApi();
  const runLeaderCheck = (): CheckOutcome =>
    configuration?.daemon.leaderElection === false
      ? buildSkipOutput('leader', 'leader_election is off, so there is no lease to watch.')
      : checkLeader(api);
  const groups: [names: string[], run: () => CheckOutcome][] = [
    [DOCTOR_FABRIC_CHECKS, async () => checkFabric(await getObservation())],
    [['CRDs'], () => checkCrds(api)],
    [['monitor'], async () => checkMonitor(requireValue((await getObservation()).monitor))],
    [['rights'], () => checkPermissions(api)],
    [['deletion guard'], () => checkDeletionGuard(api)],
    [['pod guard'], () => checkPodGuard(api)],
    [[INJECTION_CHECK], async () => checkInjection(api, requireValue((await getObservation()).nads))],
    [['leader'], runLeaderCheck],
    [["Cisco's controller"], () => checkCiscoController(api)],
    [["Cisco's webhook"], () => checkCiscoWebhook(api)],
    [NODE_CHECKS, async () => checkNodes(await getObservation())],
  ];
  if (configuration?.rules.network.type === 'localnet') groups.push([[OPENSHIFT_CHECK], () => checkOpenShift(api)]);
  const groupOutputs = groups.map(async ([checkNames, runChecks]) =>
    hasFailed(cluster)
      ? buildSkipOutputs(checkNames, 'The cluster does not respond.')
      : tryChecks(checkNames, runChecks),
  );
  return [
    configurationCheck,
    cluster,
    ...controllers,
    ...skipStaleMonitorCheck((await Promise.all(groupOutputs)).flat()),
  ];
}
