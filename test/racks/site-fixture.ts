import { ACCESS_POLICY_CLASSES } from '../../src/catalog/access-policies.ts';
import { AAEP_DOMAIN, POOL, POOL_DOMAIN, VLAN_BLOCK } from '../../src/catalog/fabric.ts';
import { checkRacks } from '../../src/checks/racks/racks.ts';
import { parseMonitorSpec } from '../../src/model/monitor.ts';
import { KEY, MANAGER, type Nad, type StringMap, toNad } from '../../src/model/nad.ts';
import type { Node } from '../../src/model/observation/cluster.ts';
import { toOkRead } from '../../src/model/read.ts';
import type { NetworkSettings } from '../../src/model/settings.ts';
import { readPortPolicies } from '../../src/observe/racks/port-policies.ts';
import { tryRead, requireValue } from '../../src/observe/source.ts';
import { createStoredFabric } from '../../src/observe/stored-fabric.ts';
import { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';

/** The simulated APIC's objects, read without a server. */
export function createPolicySource(fabric: SimulatedFabric) {
  const objects = [...ACCESS_POLICY_CLASSES, AAEP_DOMAIN, POOL, POOL_DOMAIN, VLAN_BLOCK]
    .flatMap(({ cls }) => fabric.listByClass(cls))
    .map(({ cls, dn, attrs }) => ({ cls, attributes: { ...attrs, dn } }));
  return createStoredFabric(objects, () => undefined);
}

/** A fabric with the AAEPs Rack1 and Rack2, and a cluster in memory. */
export class SiteFixture {
  readonly fabric = new SimulatedFabric();
  readonly nodes = new Map<string, Node>();
  readonly nodeStates = new Map<string, { currentState: unknown }>();
  readonly nads: Nad[] = [];
  spec: object = { aaeps: ['Rack1', 'Rack2'] };
  network: NetworkSettings = { type: 'bridge', bridge: 'br-vm', bridgeResource: false, options: {} };

  constructor() {
    for (const aaep of ['Rack1', 'Rack2']) this.fabric.addAaep(aaep);
  }

  addNode(name: string, currentState: unknown, labels: StringMap = {}, annotations: StringMap = {}) {
    const allLabels = { 'kubernetes.io/hostname': name, ...labels };
    this.nodes.set(name, { name, labels: allLabels, annotations, capacity: {}, advertisedBridges: [] });
    if (currentState) this.nodeStates.set(name, { currentState });
  }

  /** Without `aaep`, the NAD is unmanaged. */
  addNad(config: object, aaep?: string) {
    const name = `nad${this.nads.length}`;
    const annotations: StringMap = aaep ? { [KEY.managedBy]: MANAGER, [KEY.aaep]: aaep, [KEY.epg]: name } : {};
    const stored = { namespace: 'ns', name, labels: {}, annotations, uid: '', resourceVersion: '', deleting: false };
    this.nads.push(toNad({ ...stored, config: JSON.stringify({ type: 'bridge', bridge: 'br-vm', ...config }) }));
  }

  get rules() {
    const { network } = this;
    return {
      network,
      identifier: 'cno',
      kubeapiVlan: 4001,
      deletionGraceMs: 0,
      removalDelayMs: 0,
      deletion: 'auto' as const,
    };
  }

  get monitor() {
    return { ...parseMonitorSpec(this.spec)!, kind: 'present' as const, paused: false, generation: 1, status: {} };
  }

  async checkNodes(overrides: Partial<Parameters<typeof checkRacks>[0]> = {}) {
    return requireValue(
      checkRacks({
        configuration: toOkRead({ rules: this.rules } as never),
        monitor: toOkRead(this.monitor),
        nodes: toOkRead(this.nodes),
        nodeStates: toOkRead(this.nodeStates),
        portPolicies: await tryRead(readPortPolicies(createPolicySource(this.fabric))),
        nads: toOkRead({ byKey: new Map(this.nads.map((nad) => [nad.key, nad])), failuresByNamespace: new Map() }),
        fabric: toOkRead({ aaeps: new Map(), epgs: new Map() }),
        ...overrides,
      }),
    );
  }
}
