// Models the soak test's changes to the fabric and the cluster, and the expected NADs. It shares no code with the planner.
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { AAEP, getAnnotations, parseNadConfig, getNadKey, computeNadName, getStaleSince } from '../support/nads.ts';
import { isEpgAllowed, getExpectedMtu, type Policy } from './policy.ts';

export const AAEPS = [AAEP, 'RACK_2'];
export const KUBEAPI_VLAN = 4001;
export const REMOVAL_DELAY_MS = 2000;
/** Short, so that grace periods and the circuit breaker's window expire within a round. */
export const GRACE_PERIOD_MS = 6000;

export type NadKind = 'bridge' | 'localnet';

export interface Binding {
  aaep: string;
  epg: string;
  vlan: number;
}

export interface Workload {
  path: string;
  /** The `namespace/name` of its NAD. */
  nad: string;
  /** True for a pod or a VM instance, the only consumers that block a localnet update. */
  isRunning: boolean;
  /** `performance.now()` when the API server confirmed the creation. */
  createdAt: number;
}

export const getNadKind = (nad: SandboxNad): NadKind =>
  parseNadConfig(nad).topology === 'localnet' ? 'localnet' : 'bridge';
export const getVlan = (nad: SandboxNad): number =>
  parseNadConfig(nad)[getNadKind(nad) === 'localnet' ? 'vlanID' : 'vlan'];
export const isInSync = (nad: SandboxNad) => getAnnotations(nad)['aci-sync-status'] === 'in-sync';
export const isFenced = (nad: SandboxNad): boolean =>
  getNadKind(nad) === 'bridge'
    ? parseNadConfig(nad).bridge.startsWith('fenced by vmm-lite: ')
    : getAnnotations(nad)['k8s.v1.cni.cncf.io/resourceName'] === 'aci.attachmentmonitor/fenced';
export const formatBindingId = ({ epg, aaep }: Omit<Binding, 'vlan'>) => `${epg} on ${aaep}`;
export const formatVlanKey = ({ aaep, vlan }: Binding) => `${aaep} VLAN ${vlan}`;
const formatClaim = (binding: Binding, ns: string) => `${formatBindingId(binding)} in ${ns}`;
const getSyncReason = (nad: SandboxNad) => getAnnotations(nad)['aci-sync-reason'];
const isWaiting = (nad: SandboxNad) => getSyncReason(nad) === 'UpdateWaitsForUsers';

/** Returns the binding that the NAD's annotations and config record. */
export const parseBinding = (nad: SandboxNad): Binding => ({
  aaep: getAnnotations(nad)['aaep-name']!,
  epg: getAnnotations(nad)['epg-dn']!.replace(/^uni\/tn-(.*)\/ap-(.*)\/epg-/, '$1/$2/'),
  vlan: getVlan(nad),
});

/** A claim is a binding in a namespace. It has one NAD, plus any that were rebound to it from another AAEP. */
export const getClaim = (nad: SandboxNad) => formatClaim(parseBinding(nad), nad.metadata.namespace!);

export class Model {
  kind: NadKind = 'bridge';
  policy: Policy = { allow: null, options: null, naming: 'hashed' };
  /** The EPGs that exist, with the namespaces in their annotation. */
  readonly epgs = new Map<string, string[]>();
  /** Keyed by `formatBindingId`. */
  readonly bindings = new Map<string, Binding>();
  /** Keyed by `formatBindingId`. Each is on the vPC of its AAEP's host. */
  readonly staticPaths = new Map<string, Binding>();
  readonly namespaces = new Set<string>();
  readonly workloads = new Set<Workload>();

  /** Returns the namespaces in which the binding has NADs if it owns its VLAN. */
  listTargetNamespaces({ epg, vlan }: Binding) {
    const namespaces = vlan === KUBEAPI_VLAN ? [] : (this.epgs.get(epg) ?? []);
    return namespaces.filter((ns) => this.namespaces.has(ns) && isEpgAllowed(this.policy, epg, ns));
  }

  listClaims(binding: Binding) {
    return this.listTargetNamespaces(binding).map((ns) => formatClaim(binding, ns));
  }

  listConsumers(nad: SandboxNad) {
    return [...this.workloads].filter((workload) => workload.nad === getNadKey(nad));
  }

  /**
   * Returns the differences between `clusterNads` and the expected steady state. Which EPG gets a VLAN's NADs can
   * depend on the order of the daemon's reads, so any candidate is accepted, unless one has a claim in `protectedClaims`.
   */
  findDifferences(clusterNads: SandboxNad[], protectedClaims: ReadonlySet<string>) {
    const nads = clusterNads.filter((nad) => this.namespaces.has(nad.metadata.namespace!));
    // A binding whose NAD has an unconfirmed removal keeps its precedence, even if it has no claim.
    const isAllowed = (nad: SandboxNad) => isEpgAllowed(this.policy, parseBinding(nad).epg, nad.metadata.namespace!);
    const unconfirmedIds = new Set(nads.filter(getStaleSince).filter(isAllowed).map(parseBinding).map(formatBindingId));
    const bindingsByVlan = new Map<string, Binding[]>();
    for (const binding of this.bindings.values()) {
      if (this.listClaims(binding).length === 0 && !unconfirmedIds.has(formatBindingId(binding))) continue;
      bindingsByVlan.getOrInsert(formatVlanKey(binding), []).push(binding);
    }
    const differences: string[] = [];
    const desiredClaims = new Set<string>();
    for (const candidates of bindingsByVlan.values()) {
      const owners = candidates.filter((binding) =>
        this.listClaims(binding).some((claim) => protectedClaims.has(claim)),
      );
      const [best] = (owners.length > 0 ? owners : candidates)
        .map((binding) => ({ binding, differences: this.#findDifferencesAsOwner(binding, candidates, nads) }))
        .sort((a, b) => a.differences.length - b.differences.length);
      differences.push(...best!.differences);
      // With conflicting bindings, the model cannot determine the VLAN owner.
      const overdueRebinds =
        candidates.length > 1 ? [] : nads.filter((nad) => this.#canRebind(nad, best!.binding) && !isWaiting(nad));
      differences.push(
        ...overdueRebinds.map(
          (nad) => `${getNadKey(nad)} should have been rebound to ${formatBindingId(best!.binding)}`,
        ),
      );
      const pendingRebinds = nads.filter((nad) => this.#isRebindPending(nad, best!.binding));
      for (const claim of [...this.listClaims(best!.binding), ...pendingRebinds.map(getClaim)])
        desiredClaims.add(claim);
    }
    for (const nad of nads.filter((candidate) => !desiredClaims.has(getClaim(candidate)))) {
      if (isInSync(nad)) differences.push(`${getNadKey(nad)}, of ${getClaim(nad)}, is orphaned but in sync`);
      else if (this.listConsumers(nad).length === 0)
        differences.push(`${getNadKey(nad)} is orphaned and unused but not deleted: ${getSyncReason(nad)}`);
    }
    return differences;
  }

  /** Returns the bindings whose EPGs exist. */
  listLiveBindings() {
    return [...this.bindings.values()].filter(({ epg }) => this.epgs.has(epg));
  }

  /** Whether the NAD's own binding was removed, and the NAD can safely be rebound to `to`. */
  #canRebind(nad: SandboxNad, to: Binding) {
    const from = parseBinding(nad);
    const isContested = this.listLiveBindings().some(({ epg, vlan }) => epg !== to.epg && vlan === to.vlan);
    const isTargetNamespace = to.epg === from.epg && this.listTargetNamespaces(to).includes(nad.metadata.namespace!);
    return isTargetNamespace && !this.bindings.has(formatBindingId(from)) && (to.vlan === from.vlan || !isContested);
  }

  /** A NAD records its previous AAEP while its rebind is deferred. With readable names, losing the VLAN also causes a rebind. */
  #isRebindPending(nad: SandboxNad, to: Binding) {
    const from = parseBinding(nad);
    if (!isWaiting(nad) || from.epg !== to.epg || from.aaep === to.aaep) return false;
    const ownBinding = this.bindings.get(formatBindingId(from));
    if (!ownBinding) return this.#canRebind(nad, to);
    const hasLost =
      ownBinding.vlan === KUBEAPI_VLAN ||
      this.listLiveBindings().some(
        (binding) => binding !== ownBinding && formatVlanKey(binding) === formatVlanKey(ownBinding),
      );
    return (
      this.policy.naming === 'readable' && hasLost && this.listTargetNamespaces(to).includes(nad.metadata.namespace!)
    );
  }

  #findDifferencesAsOwner(binding: Binding, candidates: Binding[], nads: SandboxNad[]) {
    const mtu = getExpectedMtu(this.policy, binding.epg);
    const hasExpectedConfig = (nad: SandboxNad) =>
      getNadKind(nad) === this.kind && getVlan(nad) === binding.vlan && parseNadConfig(nad).mtu === mtu;
    const epgNads = nads.filter((nad) => parseBinding(nad).epg === binding.epg);
    const ownNads = epgNads.filter((nad) => parseBinding(nad).aaep === binding.aaep);
    // With readable names, one NAD serves all the AAEPs on which its EPG has that VLAN.
    const sharedNads = epgNads.filter(
      (nad) =>
        this.policy.naming === 'readable' &&
        this.bindings.get(formatBindingId(parseBinding(nad)))?.vlan === binding.vlan,
    );
    const networkNads = [...ownNads, ...sharedNads, ...epgNads.filter((nad) => this.#isRebindPending(nad, binding))];
    const isBlockingUpdate = (nad: SandboxNad) =>
      this.listConsumers(nad).some(({ isRunning }) => isRunning || !(isInSync(nad) || isWaiting(nad)));
    const mayWait =
      networkNads.some(isBlockingUpdate) &&
      networkNads.some((nad) => !hasExpectedConfig(nad) && [getNadKind(nad), this.kind].includes('localnet'));
    const checkNad = (nad: SandboxNad) => {
      const recordedVlans = [getAnnotations(nad).vlan, nad.metadata.labels?.vlan];
      if (hasExpectedConfig(nad) && isInSync(nad) && recordedVlans.every((vlan) => vlan === String(binding.vlan)))
        return [];
      if (mayWait && isWaiting(nad)) return [];
      return `${getNadKey(nad)} should be ${this.kind} on VLAN ${binding.vlan} with MTU ${mtu}, and in sync: ${JSON.stringify(nad)}`;
    };
    const differences = this.listTargetNamespaces(binding).flatMap((ns) => {
      const isInNamespace = ({ metadata }: SandboxNad) => metadata.namespace === ns;
      const servingNads = ownNads.some(isInNamespace)
        ? ownNads.filter(isInNamespace)
        : networkNads.filter(isInNamespace).slice(0, 1);
      if (servingNads.length > 0) return servingNads.flatMap(checkNad);
      // A NAD with this binding's name that was rebound to another AAEP is rebound back only when its localnet can be updated.
      const sameNameNad = epgNads.find(
        (nad) => getNadKey(nad) === `${ns}/${computeNadName(binding.epg, binding.aaep)}`,
      );
      return mayWait || (sameNameNad && isWaiting(sameNameNad))
        ? []
        : `the NAD of ${formatClaim(binding, ns)} is missing`;
    });
    const conflictingClaims = candidates
      .filter((candidate) => candidate !== binding)
      .flatMap((candidate) => this.listClaims(candidate));
    const hasPendingRebind = (nad: SandboxNad) =>
      [...this.bindings.values()].some((to) => this.#isRebindPending(nad, to));
    const conflictingNads = nads.filter(
      (nad) =>
        conflictingClaims.includes(getClaim(nad)) && (isInSync(nad) || (isWaiting(nad) && !hasPendingRebind(nad))),
    );
    return [
      ...differences,
      ...conflictingNads.map((nad) => `${getNadKey(nad)} is not the owner of ${formatVlanKey(binding)}`),
    ];
  }
}
