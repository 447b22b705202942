import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import type { AaepView } from '../../src/model/fabric.ts';
import { FENCE_RESOURCE, isFenced } from '../../src/model/fence.ts';
import { type Monitor, parseMonitorSpec } from '../../src/model/monitor.ts';
import { KEY, MANAGER, type ManagedNad, type StringMap, toNad } from '../../src/model/nad.ts';
import { getNadPlacement, createPlacement } from '../../src/model/placement.ts';
import type { NodeChange, NodeWriteState, Racks } from '../../src/model/racks.ts';
import { removeFence } from '../../src/plan/kinds/index.ts';
import { PlanMemo } from '../../src/plan/memo.ts';
import { applyRestriction } from '../../src/plan/restrictions/content.ts';
import { Restrictor } from '../../src/plan/restrictions/restrictor.ts';
import { applyNodeChanges, listSchedulableNodes, buildRackNode } from './nodes.ts';

const NETWORK = { type: 'bridge', bridge: 'br-vm', bridgeResource: false, options: {} };
const MINUTE = 60_000;
const BRIDGE_RESOURCE = 'bridge.network.kubevirt.io/br-vm';

function buildNad(epg: string, vlan: number, annotations: Record<string, string | undefined>) {
  const allAnnotations = {
    [KEY.managedBy]: MANAGER,
    [KEY.aaep]: 'A',
    [KEY.epg]: epg,
    [KEY.home]: `ns/${epg}`,
    ...annotations,
  };
  const config = JSON.stringify({ type: 'bridge', bridge: 'br-vm', vlan });
  const definedAnnotations = JSON.parse(JSON.stringify(allAnnotations)) as StringMap;
  const stored = { namespace: 'ns', name: epg, labels: {}, uid: '', resourceVersion: '', deleting: false };
  return toNad({ ...stored, annotations: definedAnnotations, config }) as ManagedNad;
}

/** Racks A, B and C with one node each. NAD writes and node writes can be applied independently. */
class PlacementFixture {
  /** Undefined means that there is no monitor. */
  spec: object | undefined = { aaeps: ['A', 'B', 'C'] };
  paused = false;
  now = Date.parse('2026-03-01T12:00:00Z');
  /** The pods that use any NAD. */
  pods = [];
  /** Each AAEP's EPGs with their VLANs. An AAEP with no entry cannot be read. */
  vlansByAaep: Record<string, Record<string, number>> = { A: {}, B: {}, C: {} };
  /** The VLAN of each desired NAD, by EPG. */
  desiredVlans: Record<string, number> = {};
  nads = new Map<string, ManagedNad>();
  nodes = [buildRackNode('a', 'A'), buildRackNode('b', 'B'), buildRackNode('c', 'C')];
  state: Racks['state'] = 'read';
  writes: NodeWriteState = 'untried';
  resource: string | undefined;
  isEnforcedByEpg: Record<string, boolean | undefined> = {};
  changes: NodeChange[] = [];

  publish(epg: string, vlan: number, ...aaeps: string[]) {
    this.desiredVlans[epg] = vlan;
    for (const aaep of aaeps) this.vlansByAaep[aaep]![epg] = vlan;
    return this;
  }

  /** Plans, and writes the NADs. */
  reconcile() {
    const views = Object.entries(this.vlansByAaep).map(([aaep, epgs]): [string, AaepView] => {
      const commonFields = { aaep, primaryEncap: 'unknown', mode: 'regular', state: 'formed', modTs: '' };
      const bindings = Object.entries(epgs).map(([epg, vlan]) => ({
        ...commonFields,
        dn: epg,
        epg,
        encap: `vlan-${vlan}`,
      }));
      return [aaep, { isVisible: true, bindings }];
    });
    const input = {
      racks: { state: this.state, nodes: this.nodes, writes: this.writes },
      monitor: this.spec
        ? ({ ...parseMonitorSpec(this.spec), kind: 'present', paused: this.paused } as Monitor)
        : { kind: 'absent', wasDeletionObserved: true, isCrdRetained: true },
      fabric: { aaeps: new Map(views), epgs: new Map() },
      fresh: { aaeps: new Set(Object.keys(this.vlansByAaep)), bindings: new Set(), epgs: new Set() },
      rules: { network: NETWORK },
      namespaces: new Map(),
      nads: new Map(this.nads),
      getUsage: () => ({ kind: 'listed', consumers: this.pods, fresh: true }),
      now: this.now,
    };
    const restrictor = new Restrictor(input, new PlanMemo());
    for (const epg of new Set([...Object.keys(this.desiredVlans), ...this.nads.keys()])) {
      const nad = this.nads.get(epg);
      const unfencedNad = nad && removeFence(nad, NETWORK);
      const vlan = this.desiredVlans[epg] ?? nad!.link.vlan!;
      const request = { owner: { aaep: 'A', epg }, namespace: 'ns', vlan, nad, unfencedNad, resource: this.resource };
      const restriction = restrictor.planRestriction(request);
      this.isEnforcedByEpg[epg] = restriction.isEnforced;
      if (restriction.mustWait || this.paused) continue;
      const updated = buildNad(epg, vlan, { ...unfencedNad?.annotations });
      this.nads.set(epg, toNad({ ...updated, ...applyRestriction(updated, restriction, nad, this.now) }));
    }
    this.changes = restrictor.planNodeChanges();
    return this;
  }

  writeNodes() {
    this.nodes = applyNodeChanges(this.nodes, this.changes);
    if (this.changes.length > 0) this.writes = 'working';
    return this;
  }

  reconcileUntilStable() {
    for (let round = 0; round < 3; round++) this.reconcile().writeNodes();
    assert.deepEqual(this.reconcile().changes, []);
    return this;
  }

  getResourceName = (epg: string) => this.nads.get(epg)!.annotations[KEY.resourceName];
  getSchedulableNodes = (epg: string) =>
    listSchedulableNodes(isFenced(this.nads.get(epg)!) ? [] : this.nodes, this.nads.get(epg)!)
      .map(({ name }) => name)
      .join('');
}

describe('placement', () => {
  let fixture: PlacementFixture;
  beforeEach(() => (fixture = new PlacementFixture()));

  it('generates a valid resource name that is unique to each set of AAEPs', async () => {
    const aaeps = fc.uniqueArray(fc.stringMatching(/^[\w.:-]{1,64}$/), { minLength: 1 });
    const property = fc.property(aaeps, (names) => {
      const { resource } = createPlacement(names);
      assert.match(resource, /^aci\.attachmentmonitor\/[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);
      assert.equal(createPlacement(names.toReversed()).resource, resource);
      assert.notEqual(createPlacement(names, { bridge: 'br-vm' }).resource, resource);
    });
    await fc.assert(property);
    assert.notEqual(createPlacement(['a', 'b']).resource, createPlacement(['a-b']).resource);
  });

  it('keeps the name of a resource from release to release', () => {
    assert.equal(createPlacement(['Rack2', 'Rack1']).resource, 'aci.attachmentmonitor/on-rack1-rack2-e4ef2f5a7c51');
  });

  it('restricts two EPGs on one VLAN to their own racks, and shares a resource between uncontested NADs with the same racks', () => {
    fixture
      .publish('web', 101, 'A')
      .publish('ledger', 101, 'B')
      .publish('db', 102, 'A')
      .publish('dns', 103, 'A')
      .reconcileUntilStable();
    assert.deepEqual(
      [fixture.getSchedulableNodes('web'), fixture.getSchedulableNodes('ledger'), fixture.getResourceName('db')],
      ['a', 'b', fixture.getResourceName('dns')],
    );
    assert.deepEqual(getNadPlacement(fixture.nads.get('web')!)?.aaeps, ['A']);
    assert.deepEqual(fixture.isEnforcedByEpg, { web: true, ledger: true, db: true, dns: true });
  });

  it('writes to no node and no NAD if no node is excluded', () => {
    fixture.nodes.pop();
    fixture.publish('web', 101, 'A', 'B').publish('db', 102, 'A', 'B', 'C').reconcile();
    assert.deepEqual(
      [fixture.changes, fixture.getResourceName('web'), fixture.getResourceName('db'), fixture.isEnforcedByEpg.web],
      [[], undefined, undefined, true],
    );
  });

  it('excludes no node of an unknown or unmonitored AAEP, and is not enforced while such a node has the bridge', () => {
    fixture.nodes.push(buildRackNode('u', undefined), buildRackNode('x', 'X'));
    fixture.publish('web', 101, 'A').reconcileUntilStable();
    assert.deepEqual([fixture.getSchedulableNodes('web'), fixture.isEnforcedByEpg.web], ['aux', false]);
    const networks = { bridges: [], localnets: [] };
    fixture.nodes = fixture.nodes.map((node) => ('ux'.includes(node.name) ? { ...node, bridges: [], networks } : node));
    assert.equal(fixture.reconcile().isEnforcedByEpg.web, true);
  });

  it('is not enforced in a cluster without nodes', () => {
    fixture.nodes = [];
    assert.equal(fixture.publish('web', 101, 'A').reconcile().isEnforcedByEpg.web, false);
  });

  it("prefers the monitor's first matching rule over the cabling", () => {
    const buildRule = (aaep: string) => ({ aaep, nodeSelector: { matchLabels: { rack: '1' } } });
    fixture.spec = { ...fixture.spec, nodes: [buildRule('A'), buildRule('C')] };
    fixture.nodes[1]!.labels = { rack: '1' };
    assert.equal(fixture.publish('web', 101, 'A').reconcileUntilStable().getSchedulableNodes('web'), 'ab');
  });

  it('defers a new NAD until a node has been written, and does not defer later NADs', () => {
    assert.equal(fixture.publish('web', 101, 'A').reconcile().nads.size, 0);
    fixture.writeNodes().publish('db', 102, 'B').reconcile();
    assert.deepEqual([fixture.getSchedulableNodes('web'), fixture.getSchedulableNodes('db')], ['a', '']);
  });

  it('names a resource in an uncontested NAD only once every eligible node advertises it', () => {
    fixture.nodes.push(buildRackNode('a2', 'A'));
    fixture.publish('web', 101, 'A').nads.set('web', buildNad('web', 101, {}));
    fixture.reconcile();
    fixture.changes = fixture.changes.filter(({ name }) => name !== 'a2');
    assert.equal(fixture.writeNodes().reconcile().getResourceName('web'), undefined);
    assert.equal(fixture.writeNodes().reconcile().getSchedulableNodes('web'), 'aa2');
    assert.equal(fixture.nads.get('web')!.annotations[KEY.placementChangedAt], '2026-03-01T12:00:00.000Z');
  });

  it('extends a NAD to more racks only once the nodes are ready', () => {
    fixture.publish('web', 101, 'A').reconcileUntilStable().publish('web', 101, 'B');
    assert.deepEqual([fixture.reconcile().getSchedulableNodes('web'), fixture.isEnforcedByEpg.web], ['a', true]);
    assert.equal(fixture.writeNodes().getSchedulableNodes('web'), 'a');
    assert.equal(fixture.reconcile().getSchedulableNodes('web'), 'ab');
  });

  describe("a NAD's previous resource", () => {
    let previousResource;
    const listAdvertisingNodes = (elapsedMs = 0) => {
      fixture.now += elapsedMs;
      return fixture
        .reconcileUntilStable()
        .nodes.flatMap(({ name, resources }) => (resources.get(previousResource) ? name : []));
    };
    beforeEach(() => {
      previousResource = fixture.publish('web', 101, 'A').reconcileUntilStable().getResourceName('web');
      fixture.pods = [{ kind: 'Pod', namespace: 'ns', name: 'pending', createdAt: fixture.now }];
      fixture.publish('web', 101, 'B').reconcileUntilStable();
    });

    it('stays on its nodes while the eligible nodes only grow and an older pod exists', () => {
      assert.deepEqual(listAdvertisingNodes(60 * MINUTE), ['a']);
      fixture.publish('web', 101, 'C');
      assert.deepEqual([listAdvertisingNodes(), fixture.getResourceName('web')], [['a'], undefined]);
      fixture.pods = [];
      assert.deepEqual([listAdvertisingNodes(MINUTE), listAdvertisingNodes(5 * MINUTE)], [['a'], []]);
      assert.deepEqual(fixture.nads.get('web')!.annotations, buildNad('web', 101, {}).annotations);
    });

    it('is removed after a week', () => assert.deepEqual(listAdvertisingNodes(8 * 24 * 60 * MINUTE), []));

    it('is removed as soon as one of its nodes is no longer eligible', () => {
      fixture.vlansByAaep.A = { other: 101 };
      assert.deepEqual(listAdvertisingNodes(), []);
    });
  });

  describe('with a node that rejects writes', () => {
    const reconcileWithoutNode = (failingName) => {
      for (let round = 0; round < 4; round++) {
        fixture.nodes = fixture.nodes.map((node) => ({ ...node, isFailing: node.name === failingName }));
        fixture.reconcile().changes = fixture.changes.filter(({ name }) => name !== failingName);
        fixture.writeNodes();
      }
      return fixture.getSchedulableNodes('web');
    };

    it('places NADs on the other nodes', () => {
      fixture.nodes.push(buildRackNode('a2', 'A'));
      fixture.publish('web', 101, 'A');
      assert.equal(reconcileWithoutNode('a'), 'a2');
      fixture.publish('web', 101, 'B');
      assert.equal(reconcileWithoutNode('a'), 'ba2');
    });

    it('does not give an uncontested NAD a resource that no node has', () => {
      fixture.publish('web', 101, 'A').nads.set('web', buildNad('web', 101, {}));
      assert.equal(reconcileWithoutNode('a'), 'abc');
    });

    it('renames the resource of a contested NAD if that node moves to another rack', () => {
      fixture.nodes.push(buildRackNode('a2', 'A'));
      fixture.publish('web', 101, 'A').publish('ledger', 101, 'B').reconcileUntilStable();
      fixture.nodes[0]!.cabledAaep = 'B';
      assert.equal(reconcileWithoutNode('a'), 'a2');
    });
  });

  describe('of a contested NAD', () => {
    beforeEach(() => fixture.publish('web', 101, 'A').publish('ledger', 101, 'B'));

    it('excludes unknown nodes, and the nodes of an unmonitored AAEP only if the VLAN has another owner there', () => {
      fixture.nodes.push(buildRackNode('u', undefined), buildRackNode('x', 'X'), buildRackNode('y', 'Y'));
      Object.assign(fixture.vlansByAaep, { X: {}, Y: { other: 101 } });
      assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), 'ax');
    });

    it('applies with one monitored AAEP, and ends with the conflict', () => {
      fixture.reconcileUntilStable().spec = { aaeps: ['A'] };
      assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), 'ac');
      assert.equal(fixture.nads.get('web')!.labels[KEY.restricted], 'true');
      fixture.vlansByAaep.B = {};
      assert.equal(fixture.reconcileUntilStable().getResourceName('web'), undefined);
      assert.deepEqual(fixture.nads.get('web')!.labels, {});
    });

    it('has a resource even if no node is excluded, so that a new node is not eligible', () => {
      fixture.nodes = fixture.nodes.slice(0, 1);
      fixture.reconcileUntilStable().nodes.push(buildRackNode('u', undefined));
      assert.equal(fixture.getSchedulableNodes('web'), 'a');
    });

    it('stays exclusive while the AAEP of the other owner is unread', () => {
      fixture.nodes.push(buildRackNode('u', undefined));
      delete fixture.reconcileUntilStable().vlansByAaep.B;
      assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), 'a');
    });

    it('is replaced by a fence while the node list is overdue, and not while it is loading', () => {
      fixture.nads.set('web', buildNad('web', 101, {}));
      const listNodesIn = (state) =>
        Object.assign(fixture, { state }).reconcileUntilStable().getSchedulableNodes('web');
      assert.deepEqual(['loading', 'unread', 'read'].map(listNodesIn), ['abc', '', 'a']);
    });
  });

  for (const racks of [
    ['A', 'B'],
    ['A', 'B', 'C'],
  ])
    it(`does not wait for the nodes when one of ${racks.length} racks assigns the VLAN to another EPG`, () => {
      fixture
        .publish('web', 101, ...racks)
        .publish('db', 102, 'C')
        .reconcileUntilStable();
      fixture.vlansByAaep.B = { other: 101 };
      assert.doesNotMatch(fixture.reconcile().getSchedulableNodes('web'), /b/);
      assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), racks.length === 2 ? 'a' : 'ac');
    });

  it('changes the resource in the write that changes the VLAN', () => {
    fixture
      .publish('web', 101, 'A', 'B')
      .publish('db', 102, 'B')
      .reconcileUntilStable()
      .publish('web', 102, 'A')
      .reconcile();
    assert.deepEqual([fixture.nads.get('web')!.link.vlan, fixture.getSchedulableNodes('web')], [102, '']);
  });

  it('adds the resources to a new node, and restores those that a kubelet has zeroed, also while paused', () => {
    fixture.publish('web', 101, 'A').reconcileUntilStable().paused = true;
    fixture.nodes[0]!.resources = new Map([[fixture.getResourceName('web')!, false]]);
    fixture.nodes.push(buildRackNode('a2', 'A'), buildRackNode('b2', 'B'));
    fixture.publish('web', 101, 'B').reconcileUntilStable();
    assert.equal(fixture.getSchedulableNodes('web'), 'aa2');
    assert.ok(fixture.nodes.every(({ resources }) => resources.size <= 1));
  });

  it('keeps a NAD as it is while an AAEP or the nodes cannot be read', () => {
    const before = fixture.publish('web', 101, 'A', 'B').reconcileUntilStable().getResourceName('web');
    delete fixture.vlansByAaep.B;
    delete fixture.vlansByAaep.C;
    assert.equal(fixture.publish('db', 102, 'A').reconcileUntilStable().getResourceName('web'), before);
    assert.equal(fixture.getSchedulableNodes('db'), 'a');
    fixture.state = 'unread';
    fixture.publish('new', 103, 'A').reconcile();
    assert.deepEqual(
      [fixture.getResourceName('web'), fixture.isEnforcedByEpg.web, fixture.nads.has('new')],
      [before, undefined, false],
    );
  });

  it('ignores all rules while one is invalid', () => {
    const before = fixture.publish('web', 101, 'A').reconcileUntilStable().getResourceName('web');
    fixture.spec = { ...fixture.spec, nodes: [{ aaep: 7 }] };
    assert.deepEqual([fixture.reconcile().getResourceName('web'), fixture.changes], [before, []]);
  });

  for (const [verb, denial] of Object.entries({ list: { state: 'denied' }, patch: { writes: 'denied' } })) {
    it(`works as before without the RBAC permission to ${verb} nodes`, () => {
      Object.assign(fixture, denial).publish('web', 101, 'A').publish('ledger', 101, 'B').reconcile();
      assert.deepEqual([fixture.getSchedulableNodes('web'), fixture.isEnforcedByEpg.web], ['abc', false]);
    });

    it(`attaches no VM to another EPG when the RBAC permission to ${verb} nodes is lost`, () => {
      fixture.publish('web', 101, 'A').publish('ledger', 101, 'B').publish('db', 102, 'A').reconcileUntilStable();
      Object.assign(fixture, denial).publish('db', 102, 'B').reconcile();
      assert.deepEqual([fixture.getSchedulableNodes('web'), fixture.getSchedulableNodes('db')], ['a', 'abc']);
      fixture.vlansByAaep = { A: { other: 101 }, B: { ledger: 101 }, C: { web: 101 } };
      assert.equal(fixture.reconcile().getSchedulableNodes('web'), '');
    });
  }

  it('also requires the bridge with bridge_resource, and only the bridge if no node is excluded', () => {
    fixture.resource = BRIDGE_RESOURCE;
    fixture.nodes.push(buildRackNode('a2', 'A', { bridges: [] }));
    assert.equal(fixture.publish('web', 101, 'A').reconcileUntilStable().getSchedulableNodes('web'), 'a');
    delete fixture.desiredVlans.web;
    assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), 'a');
    assert.equal(fixture.publish('web', 101, 'B', 'C').reconcileUntilStable().getResourceName('web'), BRIDGE_RESOURCE);
  });

  it('keeps a third-party resource name, and repairs its own', () => {
    fixture.publish('web', 101, 'A').publish('db', 102, 'A').publish('dns', 103, 'A');
    fixture.nads.set('web', buildNad('web', 101, { [KEY.resourceName]: 'example.com/nic' }));
    fixture.nads.set('db', buildNad('db', 102, { [KEY.resourceName]: createPlacement(['B']).resource }));
    fixture.nads.set('dns', buildNad('dns', 103, { [KEY.resourceName]: FENCE_RESOURCE }));
    fixture.reconcileUntilStable();
    assert.deepEqual(
      [
        fixture.getResourceName('web'),
        fixture.isEnforcedByEpg.web,
        fixture.getSchedulableNodes('db'),
        fixture.getSchedulableNodes('dns'),
      ],
      ['example.com/nic', false, 'a', 'a'],
    );
  });

  it('advertises no resource only because a NAD names it', () => {
    fixture.nodes.push(buildRackNode('u', undefined));
    for (const aaeps of [['Invented'], ['A'], ['B'], ['A', 'C'], ['B', 'C']]) {
      const { resource, record } = createPlacement(aaeps);
      fixture.nads.set(record, buildNad(record, 7, { [KEY.resourceName]: resource, [KEY.placement]: record }));
    }
    assert.deepEqual(fixture.reconcile().changes, []);
    fixture.vlansByAaep.C = { other: 7 };
    assert.deepEqual(fixture.reconcile().changes, []);
  });

  it("updates a NAD's VLAN while the nodes cannot be read, unless another EPG uses that VLAN on some rack", () => {
    fixture.nodes = [];
    fixture.publish('web', 101, 'A').publish('db', 102, 'A').reconcileUntilStable();
    fixture.state = 'unread';
    fixture.vlansByAaep.B = { other: 202 };
    fixture.publish('web', 201, 'A').publish('db', 202, 'A').reconcile();
    assert.deepEqual([fixture.nads.get('web')!.link.vlan, fixture.nads.get('db')!.link.vlan], [201, 102]);
  });

  it('keeps the VMs of a detached NAD on their racks, and fences it once it is contested', () => {
    fixture.publish('web', 101, 'A', 'B').reconcileUntilStable();
    [fixture.desiredVlans, fixture.vlansByAaep] = [{}, { A: {}, B: {}, C: {} }];
    assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), 'ab');
    fixture.vlansByAaep.B = { other: 101 };
    assert.equal(fixture.reconcileUntilStable().getSchedulableNodes('web'), '');
  });

  it('removes all placement state from nodes and NADs when only one rack remains', () => {
    assert.equal(fixture.publish('web', 101, 'A').reconcileUntilStable().nodes[1]!.annotatedAaep, 'B');
    fixture.spec = { aaeps: ['A'] };
    assert.equal(fixture.reconcileUntilStable().getResourceName('web'), undefined);
    fixture.now += 6 * MINUTE;
    fixture.reconcileUntilStable();
    assert.ok(fixture.nodes.every(({ resources, annotatedAaep }) => resources.size === 0 && !annotatedAaep));
  });

  for (const [title, spec] of Object.entries({ 'is deleted': undefined, 'lists no AAEP': { aaeps: [] } }))
    it(`keeps VMs on their racks when the monitor ${title}, and cleans up the nodes as the NADs are deleted`, () => {
      fixture.publish('web', 101, 'A').publish('ledger', 101, 'B').reconcileUntilStable();
      [fixture.spec, fixture.desiredVlans] = [spec, {}];
      assert.deepEqual(
        [fixture.reconcileUntilStable().getSchedulableNodes('web'), fixture.getSchedulableNodes('ledger')],
        ['a', 'b'],
      );
      fixture.nads.delete('web');
      assert.deepEqual(
        [fixture.reconcileUntilStable().nodes[0]!.resources.size, fixture.getSchedulableNodes('ledger')],
        [0, 'b'],
      );
      fixture.nads.delete('ledger');
      assert.ok(
        fixture
          .reconcileUntilStable()
          .nodes.every(({ resources, annotatedAaep }) => resources.size === 0 && !annotatedAaep),
      );
    });

  it('attaches no VM to another EPG after any change, however late the nodes are written', async () => {
    const rack = fc.shuffledSubarray(['x', 'y', 'z']);
    const step = fc.record({ racks: fc.tuple(rack, rack, rack), isWritten: fc.boolean() });
    const property = fc.property(fc.array(step, { minLength: 1, maxLength: 8 }), (steps) => {
      fixture = new PlacementFixture();
      fixture.writes = 'working';
      for (const { racks, isWritten } of steps) {
        const vlans = racks.map((epgs) => Object.fromEntries(epgs.map((epg, index) => [epg, 101 + index])));
        fixture.vlansByAaep = { A: vlans[0]!, B: vlans[1]!, C: vlans[2]! };
        fixture.desiredVlans = Object.assign({}, ...vlans);
        fixture.reconcile();
        for (const [epg, vlan] of Object.entries(fixture.desiredVlans))
          for (const node of fixture.getSchedulableNodes(epg)) {
            const epgOnVlan = racks['abc'.indexOf(node)]![vlan - 101];
            assert.ok(epgOnVlan === undefined || epgOnVlan === epg, `${epg} is attached to ${epgOnVlan} on ${node}`);
          }
        if (isWritten) fixture.writeNodes();
      }
      fixture.reconcileUntilStable();
      for (const [epg, vlan] of Object.entries(fixture.desiredVlans))
        assert.equal(
          fixture.getSchedulableNodes(epg),
          [...'abc'].filter((node) => fixture.vlansByAaep[node.toUpperCase()]![epg] === vlan).join(''),
        );
    });
    await fc.assert(property, { numRuns: 300 });
  });
});
