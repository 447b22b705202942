import { computeHealth } from '../../model/health.ts';
import { isSelectable } from '../../model/nad-selection.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { isEmptyChange, type EpgChange } from './change.ts';
import type { WaveStep, Wave } from './wave.ts';

export const PROGRESS_STATES = ['ready', 'waiting', 'needs-changes', 'blocked'] as const;

/** The onboarding state of one EPG in one namespace. */
export interface EpgProgress {
  /** The EPG's DN. */
  epg: string;
  portGroup?: string;
  /** Absent if `--bind-only` selects an EPG that is not published. */
  namespace?: string;
  vlan?: number;
  state: (typeof PROGRESS_STATES)[number];
  changes: string[];
  reason?: string;
}

/** The returned function explains why an EPG that is fully configured in APIC has no NAD, or returns undefined if it has one. */
function createWaitReasonResolver({
  survey: { cluster },
  target,
}: Wave): (step: WaveStep, namespace: string) => string | undefined {
  if (!cluster) return () => 'APIC needs no change. Whether the NAD exists is unknown, since no cluster was read.';
  const { monitor, namespaces, nads } = cluster;
  const unmonitoredAaep = target.aaeps.find((aaep) => monitor.kind !== 'present' || !monitor.aaeps.includes(aaep));
  if (monitor.kind !== 'present' || unmonitoredAaep)
    return () => `No monitor lists AAEP ${unmonitoredAaep}. Add it to the AaepMonitor's spec.aaeps.`;
  const health = computeHealth(monitor);
  const nadsByEpgAndNamespace = Map.groupBy(
    [...nads.values()].filter(isSelectable),
    ({ owner, namespace }) => `${owner?.epg} ${namespace}`,
  );
  return ({ epg, vlan }, namespace) => {
    const aaepsWithNad = (nadsByEpgAndNamespace.get(`${epg} ${namespace}`) ?? []).flatMap((nad) =>
      getNadVlan(nad) === vlan ? [nad.owner?.aaep] : [],
    );
    // With `naming: readable`, one NAD covers the EPG's bindings on all AAEPs.
    if (
      target.aaeps.every((aaep) => aaepsWithNad.includes(aaep)) ||
      (monitor.naming === 'readable' && aaepsWithNad.length > 0)
    )
      return undefined;
    if (namespaces.get(namespace)?.phase !== 'active') return `Create the namespace ${namespace}.`;
    if (health.state === 'paused' || health.state === 'not-ready') return health.message;
    const problem = health.problems.find((candidate) => candidate.epg === epg && candidate.namespace === namespace);
    return problem?.message ?? 'The daemon has not written its NAD yet. If this persists, run vmm-lite doctor.';
  };
}

function describeChanges(change: EpgChange, namespace: string | undefined, domain: string, isUndo: boolean): string[] {
  const pickText = (applyText: string, undoText: string): string => (isUndo ? undoText : applyText);
  const annotation =
    change.annotation.before === undefined
      ? pickText('annotate', 'remove annotation')
      : pickText(`add ${namespace} to annotation`, `take ${namespace} out of annotation`);
  return [
    ...(change.joinsDomain ? [`${pickText('add', 'remove')} domain ${domain}`] : []),
    ...change.bindings.map(({ aaep }) => `${pickText('bind to', 'unbind from')} ${aaep}`),
    ...(namespace !== undefined && change.namespaces.includes(namespace) ? [annotation] : []),
  ];
}

export function computeProgress(wave: Wave, isUndo: boolean): EpgProgress[] {
  const getWaitReason = createWaitReasonResolver(wave);
  return wave.steps.flatMap((step) =>
    (step.namespaces.length > 0 ? step.namespaces : [undefined]).map((namespace) => {
      const { epg, portGroup, vlan, blocker, change } = step;
      const buildProgress = (state: EpgProgress['state'], reason?: string, changes: string[] = []): EpgProgress => ({
        ...{ epg, portGroup: portGroup?.name, namespace, vlan },
        ...{ state, changes, reason },
      });
      const changes = describeChanges(change, namespace, wave.target.domain.name, isUndo);
      if (blocker && !isEmptyChange(change)) return buildProgress('blocked', blocker);
      if (changes.length > 0) return buildProgress('needs-changes', undefined, changes);
      const waitReason = namespace === undefined ? undefined : getWaitReason(step, namespace);
      // An EPG that has its NAD and needs no change does not block the wave, even if it has a blocker.
      if (waitReason === undefined) return buildProgress('ready', blocker);
      return blocker ? buildProgress('blocked', blocker) : buildProgress('waiting', waitReason);
    }),
  );
}
