import assert from 'node:assert/strict';
import { KubeError } from '../../src/cluster/access/error.ts';
import { computeReadyCondition } from '../../src/daemon/readiness.ts';
import { parseNodeRules } from '../../src/model/monitor-nodes.ts';
import { WEB } from '../support/nads.ts';
import { NODE_RULES, Site } from './history-site.ts';
import { MemoryNodeApi, NODE_STATES_PATH, NODES_PATH } from './memory-node-api.ts';
import { useSimulation } from './simulation.ts';

const LEDGER = 'Fin/books/ledger';
const POLICY_READ = 'infraHPortS';

describe('the rack controller', () => {
  const fixture = useSimulation();
  const { tick } = fixture;
  let sim, nodeApi, site;

  beforeEach(() => {
    ({ sim } = fixture);
    nodeApi = sim.nodeApi = new MemoryNodeApi();
    site = new Site(sim.fabric, nodeApi);
    site.addNode('Rack1', 'lldp');
    site.addNode('Rack1', 'rule');
    site.addNode('Rack2', 'lldp');
    sim.setMonitor({ aaeps: ['Rack1'], nodes: parseNodeRules(NODE_RULES) });
    sim.apic.publish(WEB, 101, { aaep: 'Rack1' });
  });

  const contestVlan = () => sim.apic.publish(LEDGER, 101, { aaep: 'Rack2', namespace: 'fin' });
  const getWebNad = () => [...sim.cluster.nads.values()].find(({ namespace }) => namespace === 'shop');
  const listWebNodes = () => nodeApi.listSchedulableNodes(getWebNad());
  const getReady = () => computeReadyCondition(sim.outcomes.at(-1), []);
  const start = (ms = 1000) => (sim.start(), tick(ms));
  const zeroAllResources = () => site.nodes.forEach(({ name }) => nodeApi.zeroResources(name));

  it('learns each AAEP and leaf on one monitored rack without a delay, and writes no node', async () => {
    await start(100);
    assert.deepEqual(
      sim.racks.current.nodes.map(({ cabledAaep, leaves }) => [cabledAaep, leaves]),
      [
        ['Rack1', [101, 102]],
        [undefined, undefined],
        ['Rack2', [103, 104]],
      ],
    );
    assert.equal(listWebNodes().length, 3);
    await tick(60_000);
    assert.deepEqual(nodeApi.writes, []);
  });

  it('creates a NAD with its resource if an unmonitored rack has another owner', async () => {
    contestVlan();
    await start();
    assert.deepEqual(listWebNodes(), ['lldp-1', 'rule-2']);
    assert.deepEqual(
      sim.listWrites().map(({ action }) => action),
      ['create'],
    );
  });

  for (const [title, disturb] of Object.entries({
    'the access policies fail': () => (sim.apic.fault = (request) => request.includes(POLICY_READ) && 500),
    'the access policies hang': () =>
      (sim.apic.getLatencyMs = (request) => (request.includes(POLICY_READ) ? 30_000 : 0)),
    'the NodeNetworkStates fail': () => nodeApi.setListFault(NODE_STATES_PATH, 500),
    'the NodeNetworkStates hang': () => nodeApi.setListFault(NODE_STATES_PATH, 'hang'),
  }))
    it(`places a NAD on the nodes that a rule selects while ${title}`, async () => {
      contestVlan();
      sim.setMonitor({ aaeps: ['Rack1', 'Rack2'] });
      disturb();
      await start(3000);
      assert.deepEqual(listWebNodes(), ['rule-2']);
      if (title.endsWith('fail')) assert.equal(getReady().ready, false);
    });

  it('discards the AAEP of a node that is recabled while the access policies cannot be read', async () => {
    contestVlan();
    await start();
    sim.apic.fault = (request) => request.includes(POLICY_READ) && 500;
    site.cableNode(site.nodes[0], 'Rack2');
    await tick(1000);
    assert.deepEqual(listWebNodes(), ['rule-2']);
  });

  for (const fault of [403, 500, 'hang'])
    it(`reports a node whose write fails with ${fault}, and writes the others`, async () => {
      contestVlan();
      nodeApi.writeFaults.set('lldp-1', fault);
      await start(12_000);
      assert.deepEqual(listWebNodes(), ['rule-2']);
      assert.equal(getReady().reason, 'WriteFailed');
      assert.match(getReady().message, /node lldp-1 cannot be written/);
      nodeApi.writeFaults.clear();
      await tick(70_000);
      assert.deepEqual([listWebNodes(), getReady().reason], [['lldp-1', 'rule-2'], 'Synced']);
    });

  it('writes a new node at once while the retries of many others hang', async () => {
    contestVlan();
    for (let count = 0; count < 20; count++) site.addNode('Rack1', 'rule');
    for (const { name } of site.nodes) nodeApi.writeFaults.set(name, 'hang');
    await start(45_000);
    site.addNode('Rack1', 'rule');
    await tick(1000);
    assert.deepEqual(listWebNodes(), ['rule-24']);
  });

  for (const [reviewResult, expectedState] of [
    [false, 'denied'],
    [true, 'working'],
    [500, 'untried'],
  ])
    it(`takes writes as ${expectedState} after HTTP 403 if the access review gives ${reviewResult}`, async () => {
      contestVlan();
      nodeApi.reviewResult = reviewResult;
      for (const { name } of site.nodes) nodeApi.writeFaults.set(name, 403);
      await start();
      assert.equal(sim.racks.current.writes, expectedState);
      assert.deepEqual([listWebNodes().length, getReady().ready], reviewResult ? [0, false] : [3, true]);
    });

  it('lacks the permission for nodes only after consecutive denials over 5 s', async () => {
    contestVlan();
    await start(3000);
    for (const fault of [403, 500, 403, undefined]) {
      nodeApi.setListFault(NODES_PATH, fault);
      await tick(4000);
      assert.equal(sim.racks.current.state, 'read');
    }
    await tick(60_000);
    nodeApi.setListFault(NODES_PATH, 403);
    await tick(8000);
    assert.deepEqual([sim.racks.current.state, getReady().ready], ['denied', true]);
  });

  it('creates NADs without placement once the denials at start-up are confirmed', async () => {
    nodeApi.setListFault(NODES_PATH, 403);
    await start(4900);
    assert.equal(sim.racks.current.state, 'loading');
    await tick(1500);
    assert.deepEqual([sim.racks.current.state, listWebNodes().length], ['denied', 3]);
  });

  for (const [title, disturb] of Object.entries({
    'APIC fails': () => (sim.apic.fault = () => 500),
    'APIC hangs': () => (sim.apic.getLatencyMs = () => 60_000),
    'the monitor is missing': () => (sim.cluster.monitor = { kind: 'absent' }),
    "the monitor's rules are invalid": () => sim.setMonitor({ nodes: 'unreadable' }),
    'no plan can be made': () => (sim.cluster.isCiscoRunning = () => Promise.reject(new KubeError('HTTP 500'))),
  }))
    it(`restores zeroed resources while ${title}, also at start-up`, async () => {
      contestVlan();
      await start();
      sim.stop();
      disturb();
      zeroAllResources();
      await start(5000);
      assert.deepEqual(listWebNodes(), ['lldp-1', 'rule-2']);
      await tick(40_000);
      zeroAllResources();
      await tick(3000);
      assert.deepEqual(listWebNodes(), ['lldp-1', 'rule-2']);
    });
});
