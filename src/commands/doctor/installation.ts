import type { V1ValidatingAdmissionPolicyBinding } from '@kubernetes/client-node';
import type { KubeApi } from '../../cluster/access/api.ts';
import { CISCO_WEBHOOK, isCiscoMonitoring } from '../../cluster/objects/cisco.ts';
import { type CheckOutput, buildFailOutput, buildPassOutput, buildWarnOutput } from '../../checks/check.ts';
import { computeHealth } from '../../model/health.ts';
import { formatList } from '../../model/list.ts';
import type { AbsentMonitor } from '../../model/monitor.ts';
import type { ObservedMonitor } from '../../model/observation/cluster.ts';
import { REMEDIATIONS } from '../../model/reason.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../model/settings.ts';
import { waitForRenewal, LEASE_SECONDS, readLease } from '../../observe/daemon.ts';
import { CISCO_SUSPENSION, PAUSED_SUSPENSION } from '../../observe/dry-run.ts';
import { formatCount } from '../../observe/messages.ts';

export const APPLY_REMEDIATION = 'Run helm upgrade, or apply the output of vmm-lite provision.';
const LOGS_COMMAND = `kubectl -n ${INSTALL_NAMESPACE} logs deployment/${INSTALL_NAME}`;
const GUARD_REMEDIATION = `${APPLY_REMEDIATION} The guard needs deletion_guard: true, and Kubernetes 1.30 or OpenShift 4.17.`;
export const ADMISSION_API = '/apis/admissionregistration.k8s.io/v1';

export function checkMonitor(monitor: ObservedMonitor | AbsentMonitor): CheckOutput | CheckOutput[] {
  if (monitor.kind === 'absent')
    return buildFailOutput('monitor', 'There is no AaepMonitor.', REMEDIATIONS.MonitorMissing);
  if (monitor.aaeps.length === 0)
    return buildWarnOutput('monitor', 'The monitor lists no AAEP.', 'Add an AAEP to its spec.aaeps.');
  const { state, message, notReady, problems, moreProblems } = computeHealth(monitor);
  const logRemediation = `Read the daemon's log:\n${LOGS_COMMAND}`;
  const pausedOutputs = monitor.paused
    ? [buildWarnOutput('monitor', PAUSED_SUSPENSION.detail, PAUSED_SUSPENSION.remedy)]
    : [];
  if (notReady) {
    const buildOutput = notReady.reason === 'Syncing' ? buildWarnOutput : buildFailOutput;
    return [buildOutput('monitor', `The monitor is not ready: ${notReady.message}`, logRemediation), ...pausedOutputs];
  }
  if (monitor.paused) return pausedOutputs;
  if (state === 'unknown') return buildWarnOutput('monitor', message, logRemediation);
  const problemCount = problems.length + moreProblems;
  if (problemCount > 0)
    return buildWarnOutput(
      'monitor',
      `The monitor is ready, with ${formatCount(problemCount, 'problem')}.`,
      'vmm-lite status lists them.',
    );
  return buildPassOutput('monitor', `The monitor is ready, and lists ${formatList(monitor.aaeps)}.`);
}

/** Returns why the admission policy `name` is not enforced through each of `bindingNames`, or undefined if it is. */
export async function findPolicyProblem(
  api: KubeApi,
  name: string,
  bindingNames = [name],
): Promise<string | undefined> {
  if (!(await api.find(`${ADMISSION_API}/validatingadmissionpolicies/${name}`)))
    return 'The admission policy is not installed';
  for (const bindingName of bindingNames) {
    const path = `${ADMISSION_API}/validatingadmissionpolicybindings/${bindingName}`;
    const { spec } = (await api.find<V1ValidatingAdmissionPolicyBinding>(path)) ?? {};
    if (spec?.policyName !== name || !spec.validationActions?.includes('Deny'))
      return `The admission policy has no binding ${bindingName} with the Deny action`;
  }
  return undefined;
}

export async function checkDeletionGuard(api: KubeApi): Promise<CheckOutput> {
  const check = 'deletion guard';
  const policyProblem = await findPolicyProblem(api, INSTALL_NAME);
  if (!policyProblem) return buildPassOutput(check, 'The admission policy and its binding are installed.');
  return buildWarnOutput(
    check,
    `${policyProblem}, so a NAD that is in use can be deleted manually.`,
    GUARD_REMEDIATION,
  );
}

export async function checkPodGuard(api: KubeApi): Promise<CheckOutput> {
  const [check, name] = ['pod guard', `${INSTALL_NAME}-pods`];
  const policyProblem = await findPolicyProblem(api, name, [name, `${name}-default`]);
  if (!policyProblem) return buildPassOutput(check, 'The admission policy and its bindings are installed.');
  return buildWarnOutput(check, `${policyProblem}, so a pod can start on another EPG's VLAN.`, GUARD_REMEDIATION);
}

export async function checkLeader(api: KubeApi): Promise<CheckOutput> {
  const remediation = `Check the daemon's pods and logs:\nkubectl -n ${INSTALL_NAMESPACE} get pods\n${LOGS_COMMAND}`;
  const lease = await readLease(api);
  if (!lease?.holderIdentity) return buildFailOutput('leader', 'No replica holds the lease.', remediation);
  const seconds = Math.min(lease.leaseDurationSeconds ?? LEASE_SECONDS, LEASE_SECONDS);
  const holder = await waitForRenewal(api, lease, seconds * 1000);
  if (holder) return buildPassOutput('leader', `${holder} is renewing the lease.`);
  return buildFailOutput(
    'leader',
    `${lease.holderIdentity} holds the lease, but did not renew it in ${seconds} s.`,
    remediation,
  );
}

export async function checkCiscoController(api: KubeApi): Promise<CheckOutput> {
  const check = "Cisco's controller";
  const isRunning = await isCiscoMonitoring(api);
  return isRunning
    ? buildFailOutput(check, CISCO_SUSPENSION.detail, CISCO_SUSPENSION.remedy)
    : buildPassOutput(check, "Cisco's controller is not monitoring AAEPs.");
}

export async function checkCiscoWebhook(api: KubeApi): Promise<CheckOutput> {
  const check = "Cisco's webhook";
  if (!(await api.find(`${ADMISSION_API}/mutatingwebhookconfigurations/${CISCO_WEBHOOK}`))) {
    return buildPassOutput(check, 'The webhook is not installed.');
  }
  const remediation = `Unless chained CNI needs it:\nkubectl delete mutatingwebhookconfiguration ${CISCO_WEBHOOK}`;
  return buildWarnOutput(check, 'The webhook is installed, and prevents vmm-lite from deleting NADs.', remediation);
}
