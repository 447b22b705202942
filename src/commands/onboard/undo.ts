import { buildAaepDn } from '../../model/dn.ts';
import { parseEncapVlan } from '../../model/fabric.ts';
import { formatList } from '../../model/list.ts';
import type { Nad } from '../../model/nad.ts';
import type { NadConsumers } from '../../model/observation/cluster.ts';
import type { Read } from '../../model/read.ts';
import { formatConsumers } from '../../model/usage.ts';
import { formatCount } from '../../observe/messages.ts';
import { type EpgChange, hasBindingOrDomain, isEmptyChange, splitAnnotationItems } from './change.ts';
import { ORCHESTRATOR_MESSAGE, type WaveStep, type Wave } from './wave.ts';

/** Reads the consumers of the cluster's NADs. It is called only for a wave that has been applied. */
export type ReadConsumers = () => Promise<Read<NadConsumers>>;

export interface UndoRequest {
  /** Whether bindings and domains are removed too. Otherwise only annotations change. */
  unbind?: boolean;
  bindOnly?: boolean;
  skipBlocked?: boolean;
}

/** Another cluster may run VMs on the EPG's bindings and domain, and its workloads cannot be read from here. */
function findOtherClusterBlocker({ survey }: Wave, change: EpgChange): string | undefined {
  const keys = survey.otherClusterKeys.get(change.epg);
  if (!keys || !hasBindingOrDomain(change)) return undefined;
  return `Another cluster publishes it with the annotation ${formatList(keys)}, and may depend on its bindings. Omit --unbind.`;
}

function findInUseBlocker(nads: readonly Nad[], consumers: Read<NadConsumers>): string | undefined {
  for (const { key } of nads) {
    const nadConsumers = consumers.state === 'ok' ? consumers.value.byNad.get(key) : undefined;
    if (nadConsumers?.length)
      return `Its NAD ${key} is in use by ${formatConsumers(nadConsumers)}. Move or delete that first.`;
    const [readFailure] = consumers.state === 'ok' ? consumers.value.denied.values() : [consumers];
    if (readFailure || !nadConsumers)
      return `Its NAD ${key} may be in use: ${readFailure?.cause ?? 'it has changed just now'}`;
  }
  return undefined;
}

/** Reconstructs the change of an applied wave from the current fabric state. The undo is that change in reverse. */
function deriveAppliedSteps(
  wave: Wave,
  consumers: Read<NadConsumers> | undefined,
  { unbind, bindOnly }: UndoRequest,
): WaveStep[] {
  const { survey, target, steps } = wave;
  const bindingsByEpg = Map.groupBy(survey.bindings, ({ epg }) => epg);
  const nadsByEpg = Map.groupBy(survey.cluster?.nads.values() ?? [], ({ owner }) => owner?.epg);
  return steps.map((step) => {
    // A step that --skip-blocked left out of the wave stays blocked.
    if (!isEmptyChange(step.change)) return step;
    const { epg } = step;
    const namespaces = bindOnly ? [] : step.namespaces;
    const { after } = step.change.annotation;
    const before =
      splitAnnotationItems(after)
        .filter((item) => !namespaces.includes(item.toLowerCase()))
        .join(',') || undefined;
    const isUnbound = unbind && !before;
    const clusterBindings = (bindingsByEpg.get(epg) ?? []).filter(({ aaep }) => target.clusterAaeps.includes(aaep));
    // A wave creates bindings only under gen-default, so other bindings are not deleted.
    const bindings = clusterBindings
      .filter(({ dn, aaep }) => isUnbound && dn.startsWith(`${buildAaepDn(aaep)}/gen-default/`))
      .map(({ aaep, encap }) => ({ aaep, vlan: parseEncapVlan(encap) ?? 0 }));
    const change = { ...step.change, namespaces, annotation: { before, after }, bindings };
    if (isEmptyChange(change)) return { ...step, blocker: undefined };
    const otherAaeps = clusterBindings.map(({ aaep }) => aaep).filter((aaep) => !target.aaeps.includes(aaep));
    // Deleting the bindings affects the EPG's NADs in every namespace.
    const nads = (nadsByEpg.get(epg) ?? []).filter(({ namespace }) => isUnbound || namespaces.includes(namespace));
    const blocker = [
      survey.epgs.get(epg)?.manager === 'Orchestrator' &&
        namespaces.length > 0 &&
        `${ORCHESTRATOR_MESSAGE} Remove ${formatList(namespaces)} from its annotation there.`,
      otherAaeps.length > 0 &&
        `It is also bound to AAEP ${formatList(otherAaeps)}, and would lose its NAD there too. To undo it everywhere, omit --aaep.`,
      findOtherClusterBlocker(wave, change),
      consumers && findInUseBlocker(nads, consumers),
    ].find((message) => typeof message === 'string');
    return { ...step, blocker, change };
  });
}

/** The undo of a wave that is not applied yet. EPGs that need no change belong to an earlier wave, and are not modified. */
function planPendingUndo(wave: Wave, { unbind, bindOnly }: UndoRequest): Wave {
  const steps = wave.steps.map((step): WaveStep => {
    if (step.blocker) return step;
    if (unbind) return { ...step, blocker: findOtherClusterBlocker(wave, step.change) };
    return { ...step, change: { ...step.change, joinsDomain: false, bindings: [] } };
  });
  const appliedCount = wave.steps.filter(({ change }) => isEmptyChange(change)).length;
  const warnings = [
    `The wave is not applied yet, so this reverts only ${unbind ? 'what' : 'the namespaces that'} it will add.`,
    !bindOnly &&
      steps.every(({ change }) => change.namespaces.length === 0) &&
      "Every EPG has the namespace already. To undo the wave that added it, pass that wave's AAEPs with --aaep.",
    appliedCount > 0 &&
      `It skips ${formatCount(appliedCount, 'EPG')} that the wave does not change. To undo those, choose only them.`,
    unbind === true &&
      !bindOnly &&
      steps.some(({ change }) => change.namespaces.length > 0 && change.existingAaeps.length > 0) &&
      'To remove the bindings of EPGs whose annotation is removed already, add --bind-only.',
    steps.some(({ change }) => hasBindingOrDomain(change)) &&
      'Another wave or cluster may come to depend on these bindings and domains. Unless this is a playbook, print it again before you apply it.',
  ];
  return { ...wave, steps, warnings: [...wave.warnings, ...warnings.filter((warning) => warning !== false)] };
}

/** Returns the wave whose change the undo reverts. */
export async function planUndo(wave: Wave, request: UndoRequest, readConsumers: ReadConsumers): Promise<Wave> {
  const isPending = ({ change, blocker }: WaveStep): boolean =>
    !isEmptyChange(change) && !(request.skipBlocked && blocker);
  if (wave.steps.some(isPending)) return planPendingUndo(wave, request);
  const steps = deriveAppliedSteps(wave, wave.survey.cluster && (await readConsumers()), request);
  const warnings = [
    !request.bindOnly &&
      `The wave is applied, so this removes its namespaces from the annotations. The EPGs keep their physical domain${request.unbind ? '' : ' and their bindings'}.`,
    request.bindOnly === true &&
      steps.some(({ change }) => change.annotation.before !== undefined) &&
      'The wave is applied, so an EPG that has a namespace keeps its bindings.',
    steps.some(({ change }) => change.bindings.length > 0) &&
      'An EPG with no namespace left loses its bindings, including those older than the wave. Check that no other host on these AAEPs needs them.',
  ];
  return { ...wave, steps, warnings: [...wave.warnings, ...warnings.filter((warning) => warning !== false)] };
}
