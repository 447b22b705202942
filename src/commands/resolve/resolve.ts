import { parseEpg } from '../../cli/arguments.ts';
import { formatValue } from '../../cli/differences.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { formatList } from '../../model/list.ts';
import { KEY, type Nad } from '../../model/nad.ts';
import {
  type NadSelection,
  selectNad,
  isSelectable,
  canUseNad,
  getEffectiveConfig,
  describeUnselectable,
  type NadAccessScope,
} from '../../model/nad-selection.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { requireNads } from '../../observe/namespace.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';
import { RejectedError } from '../../runtime/errors.ts';
import { escapeUnprintable } from '../../runtime/text.ts';

const PROPERTY_GETTERS = {
  'custom name': (nad: Nad) => nad.owner && nad.annotations[KEY.customName],
  EPG: (nad: Nad) => nad.owner && formatEpgLabel(nad.owner.epg),
  VLAN: (nad: Nad) => nad.owner && getNadVlan(nad)?.toString(),
  'resource name': (nad: Nad) => nad.annotations[KEY.resourceName],
};

export interface NadSelector {
  by: keyof typeof PROPERTY_GETTERS;
  value: string;
}

export interface NadResolution {
  namespace: string;
  name: string;
  /** As `namespace/name`. */
  equivalents: string[];
  warnings: string[];
}

export async function resolveNad(
  source: ObservationSource,
  selector: NadSelector,
  workload: NadAccessScope,
  isLocalOnly = false,
): Promise<NadResolution> {
  const { namespace } = workload;
  const filterMatches = (nads: Nad[]): Nad[] =>
    nads.filter((nad) => PROPERTY_GETTERS[selector.by](nad) === selector.value);
  const listNads = async (namespace: string | undefined, advice: string): Promise<Nad[]> =>
    requireNads((await observeParts(source, ['nads'], { namespace })).nads, namespace, advice);
  const localNads = await listNads(
    namespace,
    "Specify the workload's namespace with -n, or request that RBAC permission.",
  );
  // A match in the workload's namespace ends the search even if it is out of sync: another team's NAD is not a substitute.
  const isLocal = isLocalOnly || filterMatches(localNads).length > 0;
  const nads = isLocal
    ? localNads
    : await listNads(undefined, `Namespace ${namespace} has no match, and the others cannot be searched.`);
  const choice = selectNad(filterMatches(nads), namespace);
  if (choice.kind === 'none')
    throw createRejection(describeNoMatch(selector, filterMatches(nads), nads, isLocal ? ` in ${namespace}` : ''));
  if (choice.kind === 'ambiguous') throw createRejection(describeAmbiguity(selector, choice));

  const { nad, equivalents } = choice;
  return {
    namespace: nad.namespace,
    name: nad.name,
    equivalents: equivalents.map(({ key }) => key),
    warnings: isLocal ? [] : [formatCrossNamespaceWarning(workload, nad, equivalents)],
  };
}

function formatCrossNamespaceWarning(workload: NadAccessScope, nad: Nad, equivalents: Nad[]): string {
  const { namespace } = workload;
  const epgSuffix = nad.owner ? ` (EPG ${formatEpgLabel(nad.owner.epg)})` : '';
  const warning = `Namespace ${namespace} has no match, and ${nad.key}${epgSuffix} may be another team's network.`;
  if (canUseNad(workload, nad)) return `${warning} --local rejects such a result.`;
  const usable = equivalents.find((other) => canUseNad(workload, other));
  const remediation = usable
    ? `It would allow ${usable.key}.`
    : `Give ${namespace} a NAD of its own, by adding it to the EPG's annotation.`;
  return `${warning} Multus's namespace isolation would deny it to a workload in ${namespace}. ${remediation}`;
}

const createRejection = (lines: string[]): RejectedError => new RejectedError(lines.map(escapeUnprintable).join('\n'));

function describeAmbiguity(
  { by, value }: NadSelector,
  { candidates, keys }: NadSelection & { kind: 'ambiguous' },
): string[] {
  const describeCandidate = (nad: Nad): string => {
    const effectiveConfig = getEffectiveConfig(nad);
    if (!effectiveConfig) return 'its config is empty or cannot be parsed';
    return keys.map((key) => `${key} ${formatValue(effectiveConfig[key])}`).join(', ') || 'its config can be parsed';
  };
  return [
    `${candidates.length} NADs have the ${by} ${value}, and they differ in ${keys.join(', ') || 'their config'}:`,
    ...candidates.map((nad) => `  ${nad.key}: ${describeCandidate(nad)}`),
    "Choose one of them explicitly, or specify the workload's namespace with -n.",
  ];
}

function describeNoMatch({ by, value }: NadSelector, matches: Nad[], allNads: Nad[], scopeSuffix: string): string[] {
  if (matches[0]) {
    return [
      `No NAD${scopeSuffix} that is in sync has the ${by} ${value}. Found instead:`,
      ...matches.map((nad) => `  ${nad.key}: ${describeUnselectable(nad)}`),
      `vmm-lite explain ${matches[0].key} says what to do.`,
    ];
  }
  const values = [...new Set(allNads.filter(isSelectable).flatMap((nad) => PROPERTY_GETTERS[by](nad) || []))];
  // Spelling suggestions are meaningless for VLAN IDs.
  const suggestion = by === 'VLAN' ? '' : formatSuggestion(value, values);
  const isEpg = by === 'custom name' && parseEpg(value) !== undefined;
  return [
    `No NAD${scopeSuffix} has the ${by} ${value}.${isEpg ? ' For an EPG, use --epg.' : suggestion}`,
    values.length > 0
      ? `Found instead: ${formatList(values.sort())}.`
      : `No NAD${scopeSuffix} that is in sync has any ${by}.`,
    by === 'EPG' ? `vmm-lite explain ${value} says why.` : 'vmm-lite status lists the managed NADs.',
  ];
}
