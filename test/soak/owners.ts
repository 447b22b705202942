// Models VLAN ownership, and the restriction that it implies for each NAD. It shares no code with the planner.
import { toBindingDn, toEpgDn, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import type { RawNode } from '../racks/racks-fixture.ts';
import { getAnnotations, getNadKey } from '../support/nads.ts';
import { AAEPS, type Binding, isFenced, isInSync, type Model, parseBinding } from './model.ts';
import { isEpgAllowed } from './policy.ts';

/** The node label that the monitor's `nodes` rules select by. A node without it has an unknown AAEP. */
export const RACK_LABEL = 'rack';

export const getHostName = (aaep: string) => `host${AAEPS.indexOf(aaep)}`;
export const getHostPath = (aaep: string) => toPathDn([101, 102], `${getHostName(aaep)}_vpc`);
export const getStaticPathDn = ({ epg, aaep }: Binding) => `${toEpgDn(epg)}/rspathAtt-[${getHostPath(aaep)}]`;
export const isInSameProfile = (a: string, b: string) => a.split('/', 2).join() === b.split('/', 2).join();

interface VlanClaim extends Binding {
  dn: string;
}

export interface ObservedState {
  nads: SandboxNad[];
  nodes: RawNode[];
  getModifiedAt(dn: string): number;
}

function isAdmitted(nad: SandboxNad, aaep: string) {
  const record = getAnnotations(nad)['aci-placement'];
  return !isFenced(nad) && (record === undefined || JSON.parse(record).aaeps.includes(aaep));
}

/** Returns the EPG that owns the VLAN of `claims`, which are all on one AAEP. */
function selectOwner(model: Model, { nads, getModifiedAt }: ObservedState, claims: VlanClaim[]) {
  const getNadPrecedence = ({ epg, aaep, vlan }: VlanClaim) => {
    const usableNads = nads.filter(
      (nad) =>
        parseBinding(nad).epg === epg &&
        parseBinding(nad).vlan === vlan &&
        isAdmitted(nad, aaep) &&
        isEpgAllowed(model.policy, epg, nad.metadata.namespace!),
    );
    return usableNads.some(isInSync) ? 0 : usableNads.length > 0 ? 1 : 2;
  };
  const compareClaims = (a: VlanClaim, b: VlanClaim) =>
    getNadPrecedence(a) - getNadPrecedence(b) || getModifiedAt(a.dn) - getModifiedAt(b.dn) || (a.dn < b.dn ? -1 : 1);
  return claims.toSorted(compareClaims)[0]?.epg;
}

/** Returns how the restriction of `nad` differs from the one that `claims` on its VLAN imply. */
function checkRestriction(model: Model, state: ObservedState, nad: SandboxNad, claims: VlanClaim[]) {
  const [{ epg }, namespace] = [parseBinding(nad), nad.metadata.namespace!];
  const owners = AAEPS.map((aaep) =>
    selectOwner(
      model,
      state,
      claims.filter((claim) => claim.aaep === aaep),
    ),
  );
  const isSuccessor = (owner: string) =>
    !owners.includes(epg) &&
    isInSameProfile(owner, epg) &&
    model.epgs.get(owner)!.includes(namespace) &&
    isEpgAllowed(model.policy, owner, namespace);
  const isOwn = (owner: string | undefined) => owner !== undefined && (owner === epg || isSuccessor(owner));
  const ownAaeps = AAEPS.filter((_, index) => isOwn(owners[index]));
  const isContested = owners.some((owner) => owner !== undefined && !isOwn(owner));
  const prefix = `${getNadKey(nad)}, of ${epg}, whose VLAN has the owners ${JSON.stringify(owners)},`;

  if (isFenced(nad) !== (isContested && ownAaeps.length === 0))
    return `${prefix} is ${isFenced(nad) ? '' : 'not '}fenced`;
  if ('aci.attachmentmonitor/restricted' in (nad.metadata.labels ?? {}) !== isContested)
    return `${prefix} ${isContested ? 'lacks' : 'has'} the label aci.attachmentmonitor/restricted`;
  // With no owned AAEP, the NAD is fenced or keeps its placement.
  if (ownAaeps.length === 0) return undefined;
  const resource = getAnnotations(nad)['k8s.v1.cni.cncf.io/resourceName'];
  const wrongNode = state.nodes.find(({ metadata, status }) => {
    const aaep = metadata.labels?.[RACK_LABEL];
    const isSchedulable = resource === undefined || (status.allocatable[resource] ?? '0') !== '0';
    return isSchedulable !== (aaep === undefined ? !isContested : ownAaeps.includes(aaep));
  });
  return wrongNode && `${prefix} has the resource ${resource}, which is wrong for the node ${wrongNode.metadata.name}`;
}

/** Returns the NADs whose fence, label or schedulable nodes differ from the expected steady state. */
export function findRestrictionDifferences(model: Model, observed: ObservedState) {
  const state = { ...observed, nads: observed.nads.filter((nad) => model.namespaces.has(nad.metadata.namespace!)) };
  const bindings = model
    .listLiveBindings()
    .map((binding) => ({ ...binding, dn: toBindingDn(binding.aaep, binding.epg) }));
  const staticPaths = [...model.staticPaths.values()].map((path) => ({ ...path, dn: getStaticPathDn(path) }));
  return state.nads.flatMap((nad) => {
    const { epg, vlan } = parseBinding(nad);
    const [vlanBindings, vlanPaths] = [bindings, staticPaths].map((claims) =>
      claims.filter((claim) => claim.vlan === vlan),
    );
    const difference = checkRestriction(model, state, nad, [...vlanBindings, ...vlanPaths]);
    // The daemon need not read the static paths for a NAD whose EPG is bound on every AAEP.
    const isBoundEverywhere = vlanBindings.filter((binding) => binding.epg === epg).length === AAEPS.length;
    return (isBoundEverywhere ? difference && checkRestriction(model, state, nad, vlanBindings) : difference) ?? [];
  });
}
