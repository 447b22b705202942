import { evaluateAllowRules } from '../../model/allow.ts';
import { getNamespaceAnnotationKey } from '../../model/fabric.ts';
import { quoteText } from '../../model/list.ts';
import { isNamespaceName, parseNamespaceList } from '../../model/namespace.ts';
import { type WaveChange, hasEpgChanges, isEmptyChange, type EpgChange } from './change.ts';
import { allocateVlans } from './vlan-allocation.ts';
import { expandNamespaceTemplate } from './namespace.ts';
import type { PoolOverlaps } from './pool-overlaps.ts';
import { listPublishedNamespaces, type SelectionCriteria, selectEpgs, type EpgSelection } from './selection.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import { type OnboardTarget, resolveTarget } from './target.ts';
import { type VlanChoice, VlanInventory } from './vlans.ts';

const MAX_ANNOTATION_LENGTH = 2048;

export interface WaveRequest extends SelectionCriteria {
  aaep?: readonly string[];
  domain?: string;
  /** If set, only these VLANs may be allocated. */
  vlans?: ReadonlySet<number>;
}

type SelectedEpg = EpgSelection['members'][number];

/** One EPG of a wave. If `blocker` is set, `change` is only reported, and is excluded from the generated change. */
export interface WaveStep extends SelectedEpg, VlanChoice {
  /** The namespaces to publish the EPG to. With `bindOnly`, those that it is published to already. */
  namespaces: readonly string[];
  change: EpgChange;
}

export interface Wave {
  survey: OnboardSurvey;
  target: OnboardTarget;
  steps: readonly WaveStep[];
  overlaps: PoolOverlaps;
  warnings: readonly string[];
  /** Warnings about newly allocated VLANs, which do not apply to an undo. */
  allocationWarnings: readonly string[];
}

function buildStep(vlans: VlanInventory, selectedEpg: SelectedEpg, { bindOnly }: WaveRequest): WaveStep {
  const { epgs, annotations } = vlans.survey;
  const { epg, templates } = selectedEpg;
  const namespaces = bindOnly
    ? listPublishedNamespaces(vlans.survey, epg)
    : [...new Set(templates.map((template) => expandNamespaceTemplate(template, epg)))];
  const before = annotations.get(epg);
  const existingNamespaces = parseNamespaceList(before ?? '').valid;
  const addedNamespaces = namespaces.filter((namespace) => !existingNamespaces.includes(namespace));
  const change = {
    epg,
    joinsDomain: !vlans.hasDomain(epg),
    // The VLAN is filled in once it is chosen.
    bindings: vlans.listUnboundAaeps(epg).map((aaep) => ({ aaep, vlan: 0 })),
    existingAaeps: vlans.getAllBindings(epg).map(({ aaep }) => aaep),
    namespaces: addedNamespaces,
    annotation: { before, after: [...(before?.trim() ? [before] : []), ...addedNamespaces].join(',') },
    isTerraformManaged: epgs.get(epg)?.manager === 'Terraform',
  };
  return { ...selectedEpg, namespaces, change };
}

function validateNamespace({ cluster }: OnboardSurvey, epg: string, namespace: string): string | undefined {
  if (!isNamespaceName(namespace)) return `${quoteText(namespace)} is not a valid namespace name. Choose another.`;
  if (cluster?.monitor.kind !== 'present') return undefined;
  const labels = cluster.namespaces.get(namespace)?.labels;
  const allowance = evaluateAllowRules(cluster.monitor, epg, namespace, labels);
  if (allowance.allowed) return undefined;
  if (allowance.isUnreadable) return "It is not allowed anywhere while the monitor's spec.allow cannot be read.";
  const labelAdvice = allowance.rules.length > 0 && !labels ? ', or for the namespace if a rule selects by labels' : '';
  return `It is not allowed in ${namespace}. Ask the cluster's administrator for a rule in the monitor's spec.allow${labelAdvice}.`;
}

export const ORCHESTRATOR_MESSAGE = 'Nexus Dashboard Orchestrator owns it, and may undo a change that is made in APIC.';

/** Returns a blocking condition that is independent of the EPG's VLAN, if any. */
function findBlocker(
  { survey, target: { domain }, overlaps }: VlanInventory,
  { epg, namespaces, change }: WaveStep,
): string | undefined {
  const settings = survey.epgs.get(epg);
  if (settings?.isMicroSegmented)
    return 'It is micro-segmented: VMs are assigned to it by attributes, which a VLAN does not carry. Move them to a regular EPG.';
  const namespaceError = namespaces.map((namespace) => validateNamespace(survey, epg, namespace)).find(Boolean);
  if (namespaceError) return namespaceError;
  if (change.annotation.after.length > MAX_ANNOTATION_LENGTH)
    return `Its annotation would have more than APIC's ${MAX_ANNOTATION_LENGTH} characters. Shorten it.`;
  if (change.joinsDomain && survey.validatesOverlaps && overlaps.hasOverlap(epg))
    return `${overlaps.formatOverlap(epg)} The fabric validates overlaps, so APIC would reject the domain ${domain.name}. Use one pool for both domains, or choose another --domain.`;
  if (settings?.manager !== 'Orchestrator' || !hasEpgChanges(change)) return undefined;
  const annotation = `set its annotation ${getNamespaceAnnotationKey(survey.identifier)} to ${JSON.stringify(change.annotation.after)}`;
  const manualSteps = [
    change.joinsDomain && `add the physical domain ${domain.name}`,
    change.namespaces[0] && annotation,
  ];
  return `${ORCHESTRATOR_MESSAGE} In Orchestrator, ${manualSteps.filter(Boolean).join(' and ')}. Deploy that, and onboard it again.`;
}

/** Explains why no VLAN could be allocated to an EPG that needs one. */
function explainVlanShortage({ cluster }: OnboardSurvey, { pool }: OnboardTarget, { vlans }: WaveRequest): VlanChoice {
  if (!vlans && cluster?.nodeStates.state === 'denied') {
    return {
      blocker: `No VLAN is known to be free, since a node may have a sub-interface on any: ${cluster.nodeStates.cause}. Request that RBAC permission, or specify free VLANs with --vlans or in a plan.`,
    };
  }
  const blocker = `The pool ${pool.name} has no free VLAN in a static block`;
  return { blocker: vlans ? `${blocker} within --vlans. Extend that range.` : `${blocker}. Add a block.` };
}

/** Computes the change and the VLAN for each EPG of the wave. */
export function planWave(survey: OnboardSurvey, request: WaveRequest): Wave {
  const { members, planned, warnings } = selectEpgs(survey, request);
  const target = resolveTarget(survey, request);
  const vlans = new VlanInventory(survey, target);
  const unallocatedSteps = members.map((selectedEpg): WaveStep => {
    const step = buildStep(vlans, selectedEpg, request);
    const choice = vlans.choose(selectedEpg.epg, planned.get(selectedEpg.epg));
    return { ...step, vlan: choice?.vlan, blocker: findBlocker(vlans, step) ?? choice?.blocker };
  });
  const canAllocate = request.vlans ?? survey.cluster?.nodeStates.state !== 'denied';
  const wave = unallocatedSteps.flatMap(({ epg, vlan, blocker }) => (canAllocate && !vlan && !blocker ? epg : []));
  const { allocated, warnings: allocationWarnings } = allocateVlans(vlans, { ...request, wave, planned });
  const steps = unallocatedSteps.map((step): WaveStep => {
    const vlan = step.vlan ?? allocated.get(step.epg);
    if (!vlan) return step.blocker ? step : { ...step, ...explainVlanShortage(survey, target, request) };
    return {
      ...step,
      vlan,
      change: { ...step.change, bindings: step.change.bindings.map(({ aaep }) => ({ aaep, vlan })) },
    };
  });
  return { survey, target, steps, overlaps: vlans.overlaps, warnings, allocationWarnings };
}

export const buildWaveChange = ({ survey, target, steps }: Wave): WaveChange => ({
  domain: target.domain,
  annotationKey: getNamespaceAnnotationKey(survey.identifier),
  bareAaeps: survey.aaepsWithoutGeneric,
  epgs: steps.flatMap(({ blocker, change }) => (blocker || isEmptyChange(change) ? [] : change)),
});
