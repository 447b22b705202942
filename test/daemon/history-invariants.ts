// The oracle of the history property. It evaluates each NAD directly against the simulated fabric and nodes.
import { toBindingDn } from '../../src/sandbox/apic/fabric.ts';
import { isFenced } from './history.ts';

/** The reads that isolation must not depend on. */
const UNRELATED_READS = new Set(['annotations', 'isolation', 'policies', 'nodes', 'nodeStates', 'pods']);
/** The reads that give a node's rack. */
const DISCOVERY_READS = new Set(['policies', 'nodes', 'nodeStates']);

const getVlan = ({ config }) => JSON.parse(config).vlan ?? JSON.parse(config).vlanID;
const getEpg = ({ annotations }) => annotations['epg-dn'];
const getProfile = (dn) => dn.replace(/\/epg-.*/, '');

class Oracle {
  constructor(history, coveredCases) {
    const { sim, site, nodeApi, faults } = history;
    Object.assign(this, { history, site, nodeApi, faults, coveredCases, fabric: sim.fabric });
    this.nads = [...sim.cluster.nads.values()];
    this.claims = site.listClaims();
    this.monitoredRacks = sim.cluster.monitor.aaeps;
    this.isDiscoveryDisturbed = !DISCOVERY_READS.isDisjointFrom(faults);
    // The daemon cannot learn of a node's move, or of a new node, while it cannot read the nodes' racks.
    this.nodes = history.canListNodes
      ? site.nodes.filter(({ hasMoved }) => !hasMoved || !this.isDiscoveryDisturbed)
      : [];
    this.knownNodes = this.nodes.filter((node) => this.isKnown(node));
    /** The racks whose claims the daemon must read. */
    this.racks = [...new Set([...this.monitoredRacks, ...this.knownNodes.flatMap(({ racks }) => racks)])];
  }

  isKnown({ name, kind, racks }) {
    if (this.faults.has('nodes')) return false;
    const recordedRack = this.nodeApi.nodes.get(name).metadata.annotations?.['aci.attachmentmonitor/aaep'];
    return kind === 'rule' || (kind === 'lldp' && (!this.isDiscoveryDisturbed || recordedRack === racks[0]));
  }

  getNamespaces(epg) {
    return this.fabric.get(`${epg}/annotationKey-[cno-namespace]`)?.attrs.value.split(', ') ?? [];
  }

  listClaims(rack, vlan) {
    return this.site.isVisible(rack) ? this.claims.filter((claim) => claim.rack === rack && claim.vlan === vlan) : [];
  }

  /** Lists the EPGs and L3Outs that may own `vlan` on `rack`. There are several if that depends on the NADs' past. */
  listPossibleOwners(rack, vlan) {
    const claims = this.listClaims(rack, vlan);
    const claimants = [...new Set(claims.map(({ claimant }) => claimant))];
    const hasPaths = claims.some(({ cls }) => cls !== 'infraRsFuncToEpg');
    // The access policies give a path's rack, so they are among the claims' reads.
    if (hasPaths && this.faults.has('policies')) return undefined;
    if (claimants.length < 2) return claimants;
    // A fault counts only on a leaf that a node may be on.
    if (this.history.raisesFaults && this.nodes.some(({ racks }) => racks.includes(rack)))
      return [this.site.deployedClaims.find((claim) => claim.rack === rack && claim.vlan === vlan).claimant];
    if (this.history.raisesFaults) return claimants;
    const workingOwner = this.history.workingOwners.get(`${rack} ${vlan}`);
    if (workingOwner) return [workingOwner];
    const [oldest] = claims.toSorted((a, b) => Date.parse(a.modTs) - Date.parse(b.modTs) || (a.dn < b.dn ? -1 : 1));
    const hasNad = (epg) => this.nads.some((nad) => getEpg(nad) === epg && getVlan(nad) === vlan && !isFenced(nad));
    return claimants.filter((claimant) => claimant === oldest.claimant || hasNad(claimant));
  }

  isCertainOwner(epg, rack, vlan) {
    return this.listPossibleOwners(rack, vlan)?.join() === epg;
  }

  isSuccessor(nad, epg) {
    if (getProfile(epg) !== getProfile(getEpg(nad))) return false;
    if (this.faults.has('annotations')) return true;
    const isOwnedAnywhere = this.racks.some((rack) => this.isCertainOwner(getEpg(nad), rack, getVlan(nad)));
    return !isOwnedAnywhere && this.getNamespaces(epg).includes(nad.namespace);
  }

  /** Returns the other EPG or L3Out that a VM on `nad` would certainly join on `rack`. */
  findOtherOwner(nad, rack) {
    const owners = this.listPossibleOwners(rack, getVlan(nad)) ?? [];
    return owners.some((owner) => owner === getEpg(nad) || this.isSuccessor(nad, owner)) ? undefined : owners[0];
  }

  isUsable(nad, { name }) {
    return !isFenced(nad) && this.nodeApi.listSchedulableNodes(nad).includes(name);
  }

  /** No VM can start where its VLAN has another owner. */
  *findSafetyViolations(nad) {
    const { key, labels } = nad;
    const contestedRacks = this.racks.filter((rack) => this.findOtherOwner(nad, rack));
    for (const node of this.nodes) {
      const rack = node.racks.find((candidate) => contestedRacks.includes(candidate));
      if (!rack) continue;
      if (this.isUsable(nad, node)) yield `${key} connects to ${this.findOtherOwner(nad, rack)} on node ${node.name}`;
      else if (!isFenced(nad)) this.coveredCases.add(`excluded ${node.kind} node`);
    }
    const mayBeOwned = this.site.nodes
      .flatMap(({ racks }) => racks)
      .concat(this.monitoredRacks)
      .some(
        (rack) =>
          !this.site.isVisible(rack) ||
          this.listClaims(rack, getVlan(nad)).some(
            ({ claimant }) => claimant === getEpg(nad) || this.isSuccessor(nad, claimant),
          ),
      );
    if (contestedRacks.length > 0 && !mayBeOwned && !isFenced(nad))
      yield `${key} is contested and owns its VLAN nowhere, but is not fenced`;
    if ((contestedRacks.length > 0 || isFenced(nad)) && !labels['aci.attachmentmonitor/restricted'])
      yield `${key} lacks the label aci.attachmentmonitor/restricted`;
  }

  /** A VM can start on each known node where its EPG owns its VLAN, and each fence has a cause. */
  *findAvailabilityViolations(nad) {
    const [{ key }, epg, vlan] = [nad, getEpg(nad), getVlan(nad)];
    // An AAEP that is not visible may still exist, so the restrictions that it caused stay.
    if (!this.racks.every((rack) => this.site.isVisible(rack))) return;
    for (const node of this.knownNodes.filter(({ name }) => !this.nodeApi.writeFaults.has(name)))
      if (this.isCertainOwner(epg, node.racks[0], vlan) && !this.isUsable(nad, node))
        yield `${key} is not usable on node ${node.name}, where its EPG owns VLAN ${vlan}`;
    const hasOtherClaim = this.racks.some((rack) =>
      this.listClaims(rack, vlan).some(({ claimant }) => claimant !== epg),
    );
    if (isFenced(nad) && !hasOtherClaim) yield `${key} is fenced without a cause`;
  }

  recordWorkingOwner(nad) {
    const [rack, epg, vlan] = [nad.annotations['aaep-name'], getEpg(nad), getVlan(nad)];
    const isWorking = this.history.canListNodes && nad.annotations['aci-sync-status'] === 'in-sync' && !isFenced(nad);
    if (isWorking && this.isCertainOwner(epg, rack, vlan)) this.history.workingOwners.set(`${rack} ${vlan}`, epg);
  }

  *findStatusViolations(nad) {
    const { key, namespace, annotations } = nad;
    const [rack, epg] = [annotations['aaep-name'], getEpg(nad)];
    const binding = this.fabric.get(toBindingDn(rack, epg.replace(/uni\/tn-|(?<=\/)(ap|epg)-/g, '')));
    const isInSync =
      this.monitoredRacks.includes(rack) &&
      binding?.attrs.encap === `vlan-${getVlan(nad)}` &&
      this.getNamespaces(epg).includes(namespace);
    if (annotations['aci-sync-status'] === 'in-sync' && !isInSync) yield `${key} is wrongly annotated as in-sync`;
    if (isFenced(nad) && !annotations['aci-warnings']) yield `${key} is fenced, but has no aci-warnings`;
  }
}

/** Evaluates the invariants that must hold under the current faults of `history`. */
export function findViolations(history, coveredCases) {
  const { faults, nodeApi } = history;
  if (!UNRELATED_READS.isSupersetOf(faults)) return [];
  const oracle = new Oracle(history, coveredCases);
  return oracle.nads.flatMap((nad) => {
    if (isFenced(nad)) coveredCases.add(faults.size + nodeApi.writeFaults.size > 0 ? 'fence under faults' : 'fence');
    const violations = [...oracle.findSafetyViolations(nad)];
    if (faults.size > 0) return violations;
    violations.push(...oracle.findAvailabilityViolations(nad), ...oracle.findStatusViolations(nad));
    oracle.recordWorkingOwner(nad);
    return violations;
  });
}
