import { type Binding, parseEncapVlan } from '../../model/fabric.ts';
import { formatList } from '../../model/list.ts';
import type { VlanBlock } from '../../model/observation/fabric.ts';
import { getReadValue } from '../../model/read.ts';
import {
  expandVlanRanges,
  listNadVlanUses,
  listNodeVlanUses,
  listVlansInRange,
  type VlanUse,
} from '../../model/vlan-use.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import { PoolOverlaps } from './pool-overlaps.ts';
import type { OnboardTarget } from './target.ts';

/** If `blocker` is set, `vlan` is the EPG's existing or planned VLAN, if any. */
export interface VlanChoice {
  vlan?: number;
  blocker?: string;
}

const listExternalVlans = (blocks: readonly VlanBlock[]): number[] =>
  blocks.flatMap(({ from, to, isInternal }) => (isInternal ? [] : listVlansInRange(from, to)));

const listClusterVlanUses = ({ cluster }: OnboardSurvey): VlanUse[] =>
  cluster
    ? [
        ...listNadVlanUses(cluster.nads.values(), cluster.network),
        ...listNodeVlanUses(getReadValue(cluster.nodeStates) ?? new Map()),
      ]
    : [];

/** An export does not contain the port groups' VLANs, so every VLAN that APIC may allocate to one counts as used. */
function listPossibleVlanUses({ lacksPortGroups, poolOfDomain }: OnboardSurvey): VlanUse[] {
  const pools = [...(lacksPortGroups ? poolOfDomain : [])].flatMap(([domain, pool]) =>
    pool && domain.startsWith('uni/vmmp-') ? pool : [],
  );
  return expandVlanRanges(
    [...new Set(pools)].flatMap(({ name, blocks }) =>
      blocks.flatMap(({ from, to, isStatic, isInternal }) =>
        isStatic || isInternal ? [] : { from, to, description: `a dynamic block of the pool ${name}` },
      ),
    ),
  );
}

/** Tracks the free VLANs, and determines which VLAN an EPG can use without a new allocation. */
export class VlanInventory {
  /** In ascending order. */
  readonly free: readonly number[];
  readonly #poolVlans: Set<number>;
  readonly #allocatableVlans: Set<number>;
  readonly #usesByVlan: Map<number, VlanUse[]>;
  readonly #usesByEpg: Map<string | undefined, VlanUse[]>;
  readonly #bindingsByEpg: Map<string, Binding[]>;
  readonly survey: OnboardSurvey;
  readonly target: OnboardTarget;
  readonly overlaps: PoolOverlaps;

  constructor(survey: OnboardSurvey, target: OnboardTarget) {
    this.survey = survey;
    this.target = target;
    this.overlaps = new PoolOverlaps(survey, target);
    const [uses, { blocks }] = [
      [...survey.uses, ...listClusterVlanUses(survey), ...listPossibleVlanUses(survey)],
      target.pool,
    ];
    this.#poolVlans = new Set(listExternalVlans(blocks));
    const isAllocatable = (vlan: number): boolean => vlan > 1 && vlan !== survey.kubeapiVlan;
    this.#allocatableVlans = new Set(
      listExternalVlans(blocks.filter(({ isStatic }) => isStatic)).filter(isAllocatable),
    );
    this.#usesByVlan = Map.groupBy(uses, ({ vlan }) => vlan);
    this.#usesByEpg = Map.groupBy(uses, ({ epg }) => epg);
    this.#bindingsByEpg = Map.groupBy(survey.bindings, ({ epg }) => epg);
    this.free = [...this.#allocatableVlans.difference(this.#usesByVlan)];
  }

  hasDomain(epg: string): boolean {
    return this.survey.epgs.get(epg)?.domains.includes(this.target.domain.dn) ?? false;
  }

  getAllBindings(epg: string): readonly Binding[] {
    return this.#bindingsByEpg.get(epg) ?? [];
  }

  /** The EPG's bindings on the wave's AAEPs and on the monitor's. */
  getClusterBindings(epg: string): readonly Binding[] {
    return this.getAllBindings(epg).filter(({ aaep }) => this.target.clusterAaeps.includes(aaep));
  }

  /** The wave's AAEPs that the EPG is not bound to. */
  listUnboundAaeps(epg: string): string[] {
    return this.target.aaeps.filter((aaep) => !this.getClusterBindings(epg).some((binding) => binding.aaep === aaep));
  }

  /** Returns the EPG's VLAN, or undefined if it needs a new one. `plannedVlan` is the VLAN in its plan row. */
  choose(epg: string, plannedVlan?: number): VlanChoice | undefined {
    const [firstBinding] = this.getClusterBindings(epg);
    if (firstBinding) {
      const vlan = parseEncapVlan(firstBinding.encap);
      if (vlan === undefined)
        return { blocker: `Its binding to AAEP ${firstBinding.aaep} has no VLAN. Set its encap.` };
      if (plannedVlan === undefined || plannedVlan === vlan)
        return { vlan, blocker: this.#validateExistingBindings(epg, vlan) ?? this.#findVlanConflict(epg, vlan) };
      return {
        vlan: plannedVlan,
        blocker: `The plan assigns it VLAN ${plannedVlan}, but it has ${vlan} on AAEP ${firstBinding.aaep}. Change the plan.`,
      };
    }
    if (plannedVlan !== undefined) return { vlan: plannedVlan, blocker: this.#validateNewVlan(epg, plannedVlan) };
    const reusableVlans = (this.#usesByEpg.get(epg) ?? []).flatMap(({ vlan, isReusable }) =>
      isReusable && !this.#validateNewVlan(epg, vlan) ? vlan : [],
    );
    if (reusableVlans.length === 0) return undefined;
    const isOutsideOverlap = this.overlaps.createOutsidePredicate(epg);
    // An EPG that has the domain already keeps one VLAN on all racks, since the wave adds no overlap.
    const canAvoidOverlap = !this.hasDomain(epg) && this.free.some(isOutsideOverlap);
    const vlan = reusableVlans.find(isOutsideOverlap) ?? (canAvoidOverlap ? undefined : reusableVlans[0]);
    return vlan === undefined ? undefined : { vlan };
  }

  #listOtherUses(epg: string, vlan: number): VlanUse[] {
    return this.#usesByVlan.get(vlan)?.filter((use) => use.epg !== epg) ?? [];
  }

  /** Returns the reason why an unbound EPG cannot be bound with `vlan`, if any. */
  #validateNewVlan(epg: string, vlan: number): string | undefined {
    const conflictingUse = this.#usesByVlan.get(vlan)?.find((use) => use.epg !== epg);
    if (conflictingUse) return `VLAN ${vlan} is used by ${conflictingUse.description}. Choose another.`;
    if (this.#allocatableVlans.has(vlan)) return undefined;
    if (vlan === 1 || vlan === this.survey.kubeapiVlan)
      return `VLAN ${vlan} is ${vlan === 1 ? "the switches' default VLAN" : 'kubeapi_vlan'}. Choose another.`;
    return `No static block of the pool ${this.target.pool.name} has VLAN ${vlan}. Add it there, or choose another.`;
  }

  /** Returns a blocker that can be fixed only by changing an existing binding, if any. */
  #validateExistingBindings(epg: string, vlan: number): string | undefined {
    const bindings = this.getClusterBindings(epg);
    if (bindings.some(({ encap }) => parseEncapVlan(encap) !== vlan)) {
      const descriptions = bindings.map(({ encap, aaep }) => `${parseEncapVlan(encap) ?? 'none'} on AAEP ${aaep}`);
      return `Its VLAN is ${formatList(descriptions, ' and ')}. Give it one VLAN.`;
    }
    const untagged = bindings.find(({ mode }) => mode && mode !== 'regular');
    if (untagged) return `Its binding to AAEP ${untagged.aaep} is untagged. Set its mode to Trunk (regular).`;
    const privateVlanBinding = bindings.find(({ primaryEncap }) => parseEncapVlan(primaryEncap));
    if (privateVlanBinding)
      return `Its binding to AAEP ${privateVlanBinding.aaep} is a private VLAN. Remove its primary encap.`;
    if (vlan === this.survey.kubeapiVlan) return `Its VLAN ${vlan} is kubeapi_vlan, which never gets a NAD.`;
    if (this.#poolVlans.has(vlan)) return undefined;
    return `The pool ${this.target.pool.name} lacks its VLAN ${vlan}. Add it, or choose another --domain.`;
  }

  /** Other leaves may use `vlan` for something else, but an additional binding could put both uses on one leaf. */
  #findVlanConflict(epg: string, vlan: number): string | undefined {
    // An unmanaged NAD on the EPG's VLAN already connects to this EPG, so it is not a conflict.
    const otherUses = this.#listOtherUses(epg, vlan).filter(({ isUnmanaged }) => !isUnmanaged);
    const localUse = otherUses.find(({ aaep }) => aaep !== undefined && this.target.clusterAaeps.includes(aaep));
    if (localUse)
      return `Its VLAN ${vlan} is also used by ${localUse.description}. Assign a different VLAN to one of them.`;
    const [[remoteUse], [unboundAaep]] = [otherUses, this.listUnboundAaeps(epg)];
    if (!remoteUse || unboundAaep === undefined) return undefined;
    return `Its VLAN ${vlan} is also used by ${remoteUse.description}. Assign it a different VLAN, or bind it to AAEP ${unboundAaep} yourself if they share no leaf.`;
  }
}
