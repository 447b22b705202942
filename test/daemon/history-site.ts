// The physical side of a history: three racks, their nodes, and the claims on their VLANs.
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';

export const RACKS = ['Rack1', 'Rack2', 'Rack3'];

/** How the daemon can learn a node's rack. It cannot for `silent`, which has no LLDP neighbor, or `two-racks`. */
export const NODE_KINDS = ['lldp', 'rule', 'silent', 'two-racks'];

export const NODE_RULES = RACKS.map((aaep) => ({ aaep, nodeSelector: { matchLabels: { rack: aaep } } }));

const getLeaves = (rack): [number, number] => [101 + 2 * RACKS.indexOf(rack), 102 + 2 * RACKS.indexOf(rack)];

/** The path of a vPC of `rack` that leads to no node. */
export const getServerPath = (rack) => toPathDn(getLeaves(rack), `${rack}_vpc`);

const CLAIM_PATTERNS = {
  infraRsFuncToEpg: /^uni\/infra\/attentp-(?<rack>\w+)\/gen-default\/rsfuncToEpg-\[(?<claimant>.+)\]$/,
  fvRsPathAtt: /^(?<claimant>.+)\/rspathAtt-.*\[(?<rack>\w+)_vpc\]\]$/,
  l3extRsPathL3OutAtt: /^(?<claimant>.+)\/lnodep-.*\[(?<rack>\w+)_vpc\]\]$/,
};

function formatFaultPath({ cls, rack, claimant }, leaf) {
  if (cls === 'infraRsFuncToEpg') return `fv-[${claimant}]/node-${leaf}/attEntitypathatt-[${rack}]`;
  return `${cls === 'fvRsPathAtt' ? 'fv' : 'rtdOutDef'}-[${claimant}]/node-${leaf}/stpathatt-[${rack}_vpc]`;
}

export class Site {
  /** Each is `{ name, kind, racks, hasMoved }`. `racks` are the racks that its cables end on. */
  nodes = [];
  #portCount = 0;
  /** The claims as `DN encap`, in the order in which they reached the leaves. */
  #deploymentOrder = [];

  constructor(fabric, nodeApi) {
    this.fabric = fabric;
    this.nodeApi = nodeApi;
    for (const rack of RACKS) {
      fabric.addAaep(rack);
      this.#connectHost(rack, rack);
    }
  }

  #connectHost(host, rack) {
    const port = ++this.#portCount;
    configureHostPorts(this.fabric, { host, aaep: rack, leaves: getLeaves(rack), port });
    return getLeaves(rack).map((leaf) => [leaf, port]);
  }

  addNode(rack, kind) {
    const node = { name: `${kind}-${this.nodes.length + 1}`, kind, hasMoved: false };
    this.nodes.push(node);
    this.cableNode(node, rack);
  }

  cableNode(node, rack) {
    const { name, kind } = node;
    node.hasMoved = node.racks !== undefined;
    node.racks = kind === 'two-racks' ? [rack, RACKS.at(RACKS.indexOf(rack) - 1)] : [rack];
    if (kind === 'rule') return this.nodeApi.putNode(name, { labels: { rack } });
    if (kind === 'silent') return this.nodeApi.putNode(name, { leafPorts: [undefined, undefined] });
    const [firstPorts, secondPorts = firstPorts] = node.racks.map((aaep) => this.#connectHost(`${name}-${aaep}`, aaep));
    this.nodeApi.putNode(name, { leafPorts: [firstPorts[0], secondPorts[1]] });
  }

  isVisible(rack) {
    return this.fabric.get(`uni/infra/attentp-${rack}`) !== undefined;
  }

  /** Lists the bindings, static paths and L3Out interfaces whose EPG or L3Out exists. */
  listClaims() {
    return Object.entries(CLAIM_PATTERNS).flatMap(([cls, pattern]) =>
      this.fabric.listByClass(cls).flatMap(({ dn, attrs: { encap, modTs } }) => {
        const { rack, claimant } = pattern.exec(dn).groups;
        const claim = { cls, dn, rack, claimant, vlan: Number(encap.slice('vlan-'.length)), modTs };
        return this.fabric.get(claimant) ? claim : [];
      }),
    );
  }

  /**
   * Acts as the leaves do: the first claim on a VLAN is deployed, and those of other claimants get the fault F0467.
   * Sets `deployedClaims`.
   */
  deployClaims() {
    const claimsById = new Map(this.listClaims().map((claim) => [`${claim.dn} ${claim.vlan}`, claim]));
    this.#deploymentOrder = [...new Set([...this.#deploymentOrder, ...claimsById.keys()])].filter((id) =>
      claimsById.has(id),
    );
    const claims = this.#deploymentOrder.map((id) => claimsById.get(id));
    const groups = [...Map.groupBy(claims, ({ rack, vlan }) => `${rack} ${vlan}`).values()];
    this.deployedClaims = groups.map(([first]) => first);
    for (const { dn } of this.fabric.listByClass('faultInst')) this.fabric.remove(dn);
    for (const claim of groups.flatMap((group) => group.filter(({ claimant }) => claimant !== group[0].claimant)))
      for (const leaf of getLeaves(claim.rack)) {
        const parent = `topology/pod-1/node-${leaf}/local/svc-policyelem-id-0/uni/epp/${formatFaultPath(claim, leaf)}`;
        this.fabric.put('faultInst', `${parent}/nwissues/fault-F0467`, {
          code: 'F0467',
          changeSet: 'configQual:encap-already-in-use, configSt:failed-to-apply',
          severity: 'minor',
          lc: 'raised',
        });
      }
  }
}
