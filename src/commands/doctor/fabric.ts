import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  buildSkipOutputs,
  buildWarnOutput,
} from '../../checks/check.ts';
import { isPlaced } from '../../checks/policy-checker.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { type Binding, isDangling, getNamespaceAnnotationKey } from '../../model/fabric.ts';
import { formatList } from '../../model/list.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { getReadValue } from '../../model/read.ts';
import { REMEDIATIONS } from '../../model/reason.ts';
import { listVisibleBindings } from '../../observe/fabric.ts';
import type { ObservedParts } from '../../observe/observe.ts';
import { requireValue } from '../../observe/source.ts';
import { formatCount, formatSuggestion } from '../../observe/messages.ts';
import { tryChecks } from './attempt.ts';

export const DOCTOR_FABRIC_CHECKS = ['AAEPs', 'EPGs', 'bindings'];
export const FABRIC_PARTS = ['configuration', 'monitor', 'fabric', 'allAaeps', 'allEpgs', 'nads'] as const;

type FabricObservation = ObservedParts<(typeof FABRIC_PARTS)[number]>;

export async function checkFabric(observation: FabricObservation): Promise<CheckOutput[]> {
  const aaeps = getMonitoredAaeps(requireValue(observation.monitor));
  if (aaeps.length === 0) return buildSkipOutputs(DOCTOR_FABRIC_CHECKS, 'No AAEP is monitored.');
  const fabric = requireValue(observation.fabric);
  const visibleAaeps = aaeps.filter((aaep) => fabric.aaeps.get(aaep)?.isVisible);
  const suggestAaep = (aaep: string): string => formatSuggestion(aaep, getReadValue(observation.allAaeps) ?? []);
  const missingAaepOutputs = aaeps
    .filter((aaep) => !visibleAaeps.includes(aaep))
    .map((aaep) =>
      buildFailOutput('AAEPs', `AAEP ${aaep} is not visible in APIC.${suggestAaep(aaep)}`, REMEDIATIONS.AaepNotFound),
    );
  if (visibleAaeps.length === 0)
    return [...missingAaepOutputs, ...buildSkipOutputs(['EPGs', 'bindings'], 'No monitored AAEP is visible.')];

  const bindingsByEpg = Map.groupBy(
    listVisibleBindings(fabric).filter((binding) => !isDangling(binding)),
    ({ epg }) => epg,
  );
  const annotatedEpgs = [...bindingsByEpg].filter(([dn]) => {
    const epg = fabric.epgs.get(dn);
    return epg?.isVisible && epg.namespace !== undefined;
  });
  return [
    ...(missingAaepOutputs.length > 0
      ? missingAaepOutputs
      : [buildPassOutput('AAEPs', `All monitored AAEPs are visible: ${formatList(aaeps)}.`)]),
    ...(await tryChecks(['EPGs'], () => checkEpgs(observation, [...bindingsByEpg.keys()], annotatedEpgs.length))),
    ...(await tryChecks(['bindings'], () => {
      const check = checkCoverage(observation, annotatedEpgs, visibleAaeps);
      return check.result === 'pass' && missingAaepOutputs.length > 0
        ? buildSkipOutput('bindings', 'Not every monitored AAEP is visible.')
        : check;
    })),
  ];
}

/** APIC omits objects that the user cannot read, without an error, so each bound EPG is looked up. */
function checkEpgs(
  { allEpgs, configuration }: FabricObservation,
  attachedEpgs: string[],
  annotatedCount: number,
): CheckOutput {
  const visibleEpgs = new Set(requireValue(allEpgs));
  const nonVisibleEpgs = attachedEpgs.filter((dn) => !visibleEpgs.has(dn)).map(formatEpgLabel);
  if (nonVisibleEpgs.length > 0)
    return buildFailOutput(
      'EPGs',
      `These attached EPGs are not visible in APIC: ${formatList(nonVisibleEpgs.sort())}.`,
      REMEDIATIONS.EpgNotFound,
    );
  const key = getNamespaceAnnotationKey(requireValue(configuration).rules.identifier);
  const detail = `Found ${formatCount(attachedEpgs.length, 'attached EPG')}, ${annotatedCount} with ${key}.`;
  const remediation = `Attach an EPG and annotate it with ${key}. If one is, check that the APIC user may read annotations.`;
  return annotatedCount > 0 ? buildPassOutput('EPGs', detail) : buildWarnOutput('EPGs', detail, remediation);
}

/** Without placement, a VM can migrate to a node on any of `aaeps`. */
function checkCoverage(
  { nads }: FabricObservation,
  annotatedEpgs: [string, Binding[]][],
  aaeps: readonly string[],
): CheckOutput {
  const partlyAttachedEpgs = annotatedEpgs.flatMap(([dn, bindings]) => {
    const missingAaeps = aaeps.filter((aaep) => !bindings.some((binding) => binding.aaep === aaep));
    return missingAaeps.length > 0 ? { dn, text: `${formatEpgLabel(dn)} is not on ${missingAaeps.join(', ')}` } : [];
  });
  if (partlyAttachedEpgs.length === 0)
    return buildPassOutput('bindings', 'Each annotated EPG is on every monitored AAEP.');
  const nadsByEpg = Map.groupBy(requireValue(nads).byKey.values(), ({ owner }) => owner?.epg);
  const unplacedDetails = partlyAttachedEpgs
    .filter(({ dn }) => !nadsByEpg.get(dn)?.every(isPlaced))
    .map(({ text }) => text);
  if (unplacedDetails.length === 0)
    return buildPassOutput(
      'bindings',
      'Some EPGs are on only some AAEPs, and placement restricts their VMs to the nodes on those AAEPs.',
    );
  const remediation =
    'A VM has no network on the nodes behind those AAEPs. Attach the EPG there too, or keep its VMs off them.';
  return buildWarnOutput('bindings', `${formatList(unplacedDetails.sort(), '; ')}.`, remediation);
}
