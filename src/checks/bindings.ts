// The `binding` check, and the daemon's warnings about the same conditions.
import { formatEpgLabel } from '../model/dn.ts';
import {
  type Binding,
  getBindingKey,
  compareBindings,
  type Fabric,
  isDangling,
  parseEncapVlan,
} from '../model/fabric.ts';
import type { ExpectedBinding } from '../model/findings/bindings.ts';
import { formatList } from '../model/list.ts';
import type { Finding } from '../model/findings/finding.ts';
import type { EpgAttachment } from './fabric.ts';
import {
  buildFindingsResult,
  buildNotCheckedResult,
  buildAbsentRead,
  buildPassResult,
  type CheckResult,
} from './finding.ts';

const getBindingVlan = ({ encap }: Binding): number | undefined => parseEncapVlan(encap);

/** Lists the warnings caused by the binding's own `mode` and `primaryEncap`. */
export function listBindingWarnings(binding: Binding): Finding[] {
  const { mode, primaryEncap } = binding;
  const warnings: Finding[] = [];
  if (mode !== 'regular') warnings.push({ reason: 'UntaggedBinding', binding });
  if (primaryEncap && primaryEncap !== 'unknown') warnings.push({ reason: 'PrivateVlan', binding, primaryEncap });
  return warnings;
}

/** Selects one binding per EPG and AAEP: the one under `gen-default`, otherwise the one with the lowest DN. */
export function selectEffectiveBindings(bindings: readonly Binding[]): Binding[] {
  const isDefault = ({ dn }: Binding): boolean => dn.includes('/gen-default/rsfuncToEpg-[');
  const selectedByKey = new Map<string, Binding>();
  for (const binding of bindings) {
    const key = getBindingKey(binding);
    const selected = selectedByKey.get(key);
    if (!selected || (isDefault(selected) === isDefault(binding) ? binding.dn < selected.dn : isDefault(binding)))
      selectedByKey.set(key, binding);
  }
  return [...selectedByKey.values()];
}

/** The binding that a NAD requires. */
export interface BindingQuery extends ExpectedBinding {
  /** Whether the NAD serves the EPG on every AAEP that has its VLAN, as under readable names. */
  isShared: boolean;
  /** Whether placement excludes the nodes whose AAEP lacks the EPG. */
  isPlaced: boolean;
}

export interface BindingCheck {
  checkResult: CheckResult;
  /** The bindings that the NAD's frames use; the input of the `domain` check. */
  attachments: EpgAttachment[];
}

/** The bindings of the given AAEPs, indexed by EPG and by VLAN. */
export class BindingIndex {
  readonly #visibleAaeps: string[];
  readonly #byEpg: Map<string, Binding[]>;
  readonly #byVlan: Map<number | undefined, Binding[]>;
  readonly fabric: Fabric;
  readonly monitoredAaepNames: readonly string[];

  constructor(fabric: Fabric, monitoredAaepNames: readonly string[]) {
    this.fabric = fabric;
    this.monitoredAaepNames = monitoredAaepNames;
    const views = monitoredAaepNames.toSorted().flatMap((aaep) => {
      const view = fabric.aaeps.get(aaep);
      return view?.isVisible ? { aaep, bindings: view.bindings } : [];
    });
    const effective = selectEffectiveBindings(views.flatMap(({ bindings }) => bindings)).sort(compareBindings);
    this.#visibleAaeps = views.map(({ aaep }) => aaep);
    this.#byEpg = Map.groupBy(effective, ({ epg }) => epg);
    this.#byVlan = Map.groupBy(effective, (binding) => (isDangling(binding) ? undefined : getBindingVlan(binding)));
  }

  check(query: BindingQuery): BindingCheck {
    const { epg, vlan, aaep, isNodeAaep, isShared, isPlaced } = query;
    const epgBindings = this.#byEpg.get(epg) ?? [];
    const liveBindings = epgBindings
      .filter((candidate) => !isDangling(candidate))
      .sort((a, b) => Number(b.aaep === aaep) - Number(a.aaep === aaep));
    const matches = liveBindings
      .filter(
        (candidate) =>
          vlan !== undefined && getBindingVlan(candidate) === vlan && (!isNodeAaep || candidate.aaep === aaep),
      )
      .slice(0, isShared ? undefined : 1);
    if (vlan !== undefined && matches.length > 0) {
      const findings = matches.flatMap((candidate) => [
        ...listBindingWarnings(candidate),
        ...this.#findConflicts(candidate, epgBindings, isNodeAaep || isPlaced),
      ]);
      const passDetail = `${formatEpgLabel(epg)} is bound to ${formatList(matches.map((candidate) => candidate.aaep))} with VLAN ${vlan}, tagged.`;
      const checkResult =
        findings.length > 0 ? buildFindingsResult('binding', ...findings) : buildPassResult('binding', passDetail);
      return { checkResult, attachments: matches.map((candidate) => ({ aaep: candidate.aaep, epg, vlan })) };
    }

    if (!this.monitoredAaepNames.includes(aaep))
      return {
        checkResult: buildFindingsResult('binding', { reason: 'AaepRemovedFromCR', expected: query }),
        attachments: [],
      };
    if (!this.#visibleAaeps.includes(aaep)) {
      const readFailure = buildAbsentRead(`AAEP ${aaep} is not visible in APIC`);
      return { checkResult: buildNotCheckedResult('binding', readFailure), attachments: [] };
    }
    const binding = epgBindings.find((candidate) => candidate.aaep === aaep);
    const mismatch: Finding<'BindingMismatch'> = {
      reason: 'BindingMismatch',
      expected: query,
      bindings: liveBindings,
      isEpgDeleted: binding !== undefined && isDangling(binding),
      conflictingEpg:
        vlan === undefined ? undefined : this.#byVlan.get(vlan)?.find((candidate) => candidate.aaep === aaep)?.epg,
    };
    const actualVlan = binding && !isDangling(binding) ? getBindingVlan(binding) : undefined;
    return {
      checkResult: buildFindingsResult('binding', mismatch),
      attachments: actualVlan === undefined ? [] : [{ aaep, epg, vlan: actualVlan }],
    };
  }

  /** If `isRestrictedToAaep` is true, the workload cannot run on another AAEP, so other AAEPs are ignored. */
  #findConflicts(binding: Binding, epgBindings: readonly Binding[], isRestrictedToAaep: boolean): Finding[] {
    const isAnnotated = ({ epg }: Binding): boolean => {
      const view = this.fabric.epgs.get(epg);
      return view?.isVisible === true && view.namespace !== undefined;
    };
    // An annotated EPG on the same AAEP gets no NAD on this VLAN, which is reported separately.
    const conflictingBinding = this.#byVlan
      .get(getBindingVlan(binding))
      ?.find(
        (candidate) =>
          candidate.epg !== binding.epg &&
          (candidate.aaep === binding.aaep ? !isAnnotated(candidate) : !isRestrictedToAaep),
      );
    const warnings: Finding[] = conflictingBinding
      ? [{ reason: 'VlanAmbiguous', binding, otherBinding: conflictingBinding }]
      : [];
    if (isRestrictedToAaep) return warnings;
    const otherBinding = epgBindings.find(
      (candidate) => (getBindingVlan(candidate) ?? getBindingVlan(binding)) !== getBindingVlan(binding),
    );
    if (otherBinding && !conflictingBinding) warnings.push({ reason: 'VlanAmbiguous', binding, otherBinding });
    const missingAaeps = this.#visibleAaeps.filter((aaep) => !epgBindings.some((candidate) => candidate.aaep === aaep));
    return missingAaeps.length > 0 ? [...warnings, { reason: 'PartlyAttached', missingAaeps }] : warnings;
  }
}
