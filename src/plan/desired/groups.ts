import { type Binding, getEpgIsolation } from '../../model/fabric.ts';
import { isSameValue } from '../../model/json.ts';
import { MAX_CONFIG_LENGTH } from '../../model/nad-limits.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import { mergeOptionRules, type OptionRule, type OptionRules } from '../../model/option-rules.ts';
import { serializeOptionsRecord, RESET } from '../../model/options-record.ts';
import type { Options } from '../../model/options.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { KINDS } from '../kinds/index.ts';
import type { PlanMemo } from '../memo.ts';
import type { Assignment } from '../ownership/assignments.ts';
import type { Ownership } from '../ownership/ownership.ts';
import type { PlanInput } from '../types.ts';
import { buildDesiredConfig } from './config.ts';
import { type DesiredNad, type NadTemplate, buildUpdatedNad } from './content.ts';
import { hasSingleNetwork, type NetworkGroup, groupByNetwork, buildSingleNetwork } from './network-names.ts';

/** NADs that are built from one template: those of a binding, or of one of its localnet networks. */
export interface NadGroup {
  assignment: Assignment;
  template: NadTemplate;
  nads: readonly ManagedNad[];
  /** The desired state of each of `nads`, by index. */
  desiredNads: readonly DesiredNad[];
  /** Whether the binding's missing NADs are built from this template. */
  acceptsNewNads: boolean;
}

/** Reserves 4 KiB of a config for its other keys and for an enclosing plugin chain. */
const MAX_OPTIONS_LENGTH = MAX_CONFIG_LENGTH - 4096;

function buildConfiguredOptions(rules: readonly OptionRule[], network: NetworkSettings): NadTemplate['configured'] {
  const layered = mergeOptionRules(rules, network);
  const isTooLong = JSON.stringify(layered.options).length > MAX_OPTIONS_LENGTH;
  const validationErrors = isTooLong
    ? [`they are longer than ${MAX_OPTIONS_LENGTH / 1024} KiB`]
    : layered.validationErrors;
  return { ...layered, validationErrors, appliedOptions: serializeOptionsRecord(layered.options) };
}

const resolveBindingOptions = (
  { epg }: Binding,
  rules: OptionRules,
  network: NetworkSettings,
  memo: PlanMemo,
): NadTemplate['configured'] => memo.call(buildConfiguredOptions, rules.findMatching(epg), network);

/** A localnet's NADs must have the same options, so a manual override or a reset on one NAD applies to all. */
function resolveNetworkOptions(template: NadTemplate, referenceNads: readonly ManagedNad[]): Options {
  const { binding, networkAaep, vlan, configured } = template;
  const isValid = configured.validationErrors.length === 0;
  if (isValid && referenceNads.some((nad) => nad.annotations[KEY.appliedOptions] === RESET)) return configured.options;
  const optionsPerNad = referenceNads.map((nad) => {
    const target = { epg: binding.epg, networkAaep, vlan, namespace: nad.namespace, name: nad.name };
    return buildDesiredConfig(target, nad, template).options;
  });
  return optionsPerNad.find((options) => !isValid || !isSameValue(options, configured.options)) ?? configured.options;
}

interface GroupInput extends Omit<NadTemplate, 'networkOptions'> {
  nads: readonly ManagedNad[];
  referenceNads: readonly ManagedNad[];
}

function buildGroupContent(groupInput: GroupInput): Pick<NadGroup, 'template' | 'desiredNads'> {
  const { binding, vlan, customName, identifier, network, configured, isolation, networkAaep } = groupInput;
  const { nads, referenceNads } = groupInput;
  const baseTemplate = { binding, vlan, customName, identifier, network, configured, isolation, networkAaep };
  const template = KINDS[network.type].sharesNetwork
    ? { ...baseTemplate, networkOptions: resolveNetworkOptions(baseTemplate, referenceNads) }
    : baseTemplate;
  return { template, desiredNads: nads.length > 0 ? nads.map((nad) => buildUpdatedNad(nad, template)) : EMPTY_LIST };
}

/** The group consists of the NADs of the localnet `network`, or of all the binding's NADs if it is `undefined`. */
function buildGroup(
  { rules, monitor, fabric }: PlanInput,
  assignment: Assignment,
  network: NetworkGroup | undefined,
  memo: PlanMemo,
): NadGroup {
  const optionRules = monitor.kind === 'present' ? monitor.options : undefined;
  const { candidate, vlan } = assignment;
  const { binding, epg } = candidate;
  const { aaep, nads, referenceNads, acceptsNewNads } = network ?? buildSingleNetwork(assignment);
  const configured = optionRules
    ? memo.call(resolveBindingOptions, binding, optionRules, rules.network, memo)
    : memo.call(buildConfiguredOptions, EMPTY_LIST, rules.network);
  const groupInput: GroupInput = {
    binding,
    vlan,
    customName: (epg?.isVisible && epg.customName) || '',
    identifier: rules.identifier,
    network: rules.network,
    configured,
    isolation: getEpgIsolation(fabric, binding.epg),
    networkAaep: aaep,
    nads,
    referenceNads,
  };
  const { template, desiredNads } = nads[0]
    ? memo.callWithOptions(buildGroupContent, nads[0], groupInput)
    : buildGroupContent(groupInput);
  return { assignment, template, nads, desiredNads, acceptsNewNads };
}

/** Groups the NADs of every binding whose VLAN is not reserved, and builds their content. */
export function groupNads(input: PlanInput, ownership: Ownership, memo: PlanMemo): NadGroup[] {
  const { sharesNetwork } = KINDS[input.rules.network.type];
  const groups: NadGroup[] = [];
  const addGroup = (assignment: Assignment, network?: NetworkGroup): void => {
    groups.push(buildGroup(input, assignment, network, memo));
  };
  ownership.assignments.forEach((assignment) => {
    if (assignment.nads.length + assignment.missingNamespaces.length === 0 || ownership.reservations.has(assignment))
      return;
    if (!sharesNetwork || hasSingleNetwork(assignment, ownership.rebinds)) return addGroup(assignment);
    for (const network of groupByNetwork(assignment, ownership.rebinds, memo)) addGroup(assignment, network);
  });
  return groups;
}
