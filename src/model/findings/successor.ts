// Formats the move of a workload to the NAD that replaces its own.
import { formatEpgLabel } from '../dn.ts';
import type { ManagedNad, Nad } from '../nad.ts';
import type { Nic, Workload } from '../observation/workload.ts';
import type { Remediation } from './wording.ts';

/** The NAD to which one workload should move. It replaces a finding's remediation. */
export interface Replacement {
  workload: Workload;
  nic: Nic;
  /** `undefined` if the workload's spec already references another NAD, `nic.nextNad`. */
  successor: Nad | undefined;
}

export const describeRestart = ({ kind }: Workload): string =>
  kind === 'Pod' ? 'Recreate the pod.' : 'Restart or migrate the workload.';

export const describeNextNad = ({ nextNad }: Nic): string => `The workload's spec now references ${nextNad}.`;

export const describeSuccessor = ({ owner, key }: ManagedNad): string =>
  `EPG ${formatEpgLabel(owner.epg)} has replaced it, with the NAD ${key}.`;

const quoteShellArgument = (text: string): string =>
  /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** The patch tests the interface's name first, so it has no effect if the VM was edited in the meantime. */
export function buildMoveRemediation(nad: Nad, workload: Workload, nic: Nic): Remediation {
  const { kind, namespace, name, nics } = workload;
  const networkName = nad.namespace === namespace ? nad.name : nad.key;
  if (kind !== 'VirtualMachine')
    return { team: 'owner', text: `Recreate the workload with ${networkName} for ${nic.name}.` };
  const networkPath = `/spec/template/spec/networks/${nic.networkIndex ?? nics.indexOf(nic)}`;
  const patch = JSON.stringify([
    { op: 'test', path: `${networkPath}/name`, value: nic.name },
    { op: 'replace', path: `${networkPath}/multus/networkName`, value: networkName },
  ]);
  return {
    team: 'owner',
    text: `Move ${nic.name} to that NAD, then restart the VM:`,
    command: `kubectl patch virtualmachine ${quoteShellArgument(name)} -n ${quoteShellArgument(namespace)} --type=json -p ${quoteShellArgument(patch)}`,
  };
}

export const formatReplacement = ({ workload, nic, successor }: Replacement): Remediation =>
  successor
    ? buildMoveRemediation(successor, workload, nic)
    : { team: 'owner', text: `${describeNextNad(nic)} ${describeRestart(workload)}` };
