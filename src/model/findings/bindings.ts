// Formats the findings of the `binding` check.
import { formatEpgLabel } from '../dn.ts';
import { type Binding, parseEncapVlan } from '../fabric.ts';
import { formatList } from '../list.ts';
import { buildRemediation, type Wording } from './wording.ts';

export interface ExpectedBinding {
  epg: string;
  vlan: number | undefined;
  /** The NAD's own AAEP, or that of the workload's node. */
  aaep: string;
  /** Whether `aaep` is the node's AAEP. If so, a binding on another AAEP does not match. */
  isNodeAaep: boolean;
}

export const describeExpectedBinding = ({ epg, aaep, vlan, isNodeAaep }: ExpectedBinding): string =>
  `${formatEpgLabel(epg)} should be bound to ${aaep}${isNodeAaep ? ", the node's AAEP," : ''} with VLAN ${vlan}`;

interface BindingMismatch {
  expected: ExpectedBinding;
  /** The EPG's bindings on the monitored AAEPs. */
  bindings: readonly Binding[];
  isEpgDeleted: boolean;
  /** The DN of the EPG that has the expected VLAN on the expected AAEP. */
  conflictingEpg: string | undefined;
}

function formatBindingMismatch({ expected, bindings, isEpgDeleted, conflictingEpg }: BindingMismatch): Wording {
  const actual =
    formatList(bindings.map(({ encap, aaep }) => `${encap} on ${aaep}`)) || 'no binding on a monitored AAEP';
  const conflict = conflictingEpg
    ? ` On ${expected.aaep}, VLAN ${expected.vlan} is bound to EPG ${formatEpgLabel(conflictingEpg)}.`
    : '';
  const aaepsWithVlan = bindings.filter(({ encap }) => parseEncapVlan(encap) === expected.vlan).map(({ aaep }) => aaep);
  const alternative =
    aaepsWithVlan.length > 0
      ? `Or move the workload to a node on ${formatList(aaepsWithVlan, ' or ')}.`
      : 'If the change was intended, run vmm-lite doctor to find out why the NAD was not updated.';
  return {
    detail: `${describeExpectedBinding(expected)}, but ${isEpgDeleted ? 'the EPG is deleted' : `it has ${actual}`}.${conflict}`,
    remediations: [buildRemediation('BindingMismatch'), { team: 'platform', text: alternative }],
  };
}

export const BINDING_FORMATTERS = { BindingMismatch: formatBindingMismatch };
