import * as fc from 'fast-check';
import { formatEpgLabel } from '../../src/model/dn.ts';
import { getBindingKey } from '../../src/model/fabric.ts';
import {
  buildNamespace,
  AAEP,
  BRIDGE,
  DEFAULT_OPTIONS,
  GRACE_PERIOD_MS,
  KUBEAPI_VLAN,
  LOCALNET,
  PlanFixture,
} from './fixture.ts';

// Few names and VLANs, so that they collide. `COLLIDING_EPGS` have the same NAD name.
export const COLLIDING_EPGS = ['T/a_/b', 'T/a/_b'];
const EPGS = ['web', 'db', 'cache', ...COLLIDING_EPGS];
const BULK_EPGS = Array.from({ length: 12 }, (_, index) => `clone${index}`);

const epg = fc.constantFrom(...EPGS);
const aaep = fc.constantFrom(AAEP, AAEP, AAEP, 'B');
const namespace = fc.constantFrom('shop', 'billing', 'lab');
const encap = fc.constantFrom(101, 101, 101, 102, 102, 103, KUBEAPI_VLAN, 'unknown');
const annotation = fc.constantFrom(
  'shop',
  'default',
  'lab',
  'shop, billing',
  'Lab;billing shop',
  'later',
  'shop b*d',
  '',
  'default shop',
);
const binding = fc.record(
  {
    aaep,
    container: fc.constantFrom('gen-default', 'gen-a'),
    mode: fc.constantFrom('regular', 'native'),
    primaryEncap: fc.constantFrom('unknown', 'unknown', 'vlan-7'),
    state: fc.constantFrom('formed', 'missing-target'),
    modTs: fc.constantFrom('never', '2026-01-01T00:00:00Z'),
  },
  { requiredKeys: ['aaep'] },
);
const network = fc.constantFrom(
  BRIDGE,
  LOCALNET,
  { ...BRIDGE, bridgeResource: true, options: { ...DEFAULT_OPTIONS, mtu: 9000, promiscMode: true } },
  { ...BRIDGE, bridge: 'br-new', replacesBridge: 'br-vm' },
  { ...BRIDGE, bridge: 'br-typo' },
  { ...LOCALNET, options: { mtu: 9000 } },
);
const manualEdit = fc.constantFrom(
  { config: 'nonsense' },
  { deleting: true },
  { labels: { vlan: '7' } },
  ...[
    { mtu: 1400 },
    { hairpinMode: true },
    { isGateway: true },
    { vlan: 7, vlanID: 7 },
    { name: 'mine' },
    { type: 'x' },
    { vlanTrunk: [{ id: 7 }] },
    { vlantrunk: [{ id: 7 }], VLAN: 7 },
    { portIsolation: false },
  ].map((cni) => ({ cni })),
  ...[
    { 'managed-by': undefined },
    { vlan: '102' },
    { 'aci-warnings': 'VlanAmbiguous,WriteContested,x' },
    { 'aci-applied-options': 'reset' },
    { 'aci-applied-options': undefined },
    { 'aci-stale-since': 'soon' },
    { 'aci-sync-status': 'in-sync' },
    { 'aci-sync-status': 'out-of-sync' },
  ].map((annotations) => ({ annotations })),
);
const patterns = fc.subarray(['*/*/*', 'Prod/*/*', 'Prod/shop/web', '*/*/*b', 'T/a*/*', 'Prod/shop/c*'], {
  minLength: 1,
});
const allowRule = fc.oneof(
  fc.record({ epgs: patterns, namespaces: fc.subarray(['*', 'shop', 'l*', 'b*g']) }),
  fc.record({ epgs: patterns, namespaceSelector: fc.constant({ matchLabels: { team: 'a' } }) }),
);
const optionRule = fc.record({
  epgs: patterns,
  set: fc.constantFrom({ mtu: 9000 }, { mtu: 8000 }, { hairpinMode: true }, { promiscMode: true }),
});
const withRareInvalid = (invalid, valid) => fc.oneof({ weight: 7, arbitrary: valid }, fc.constant(invalid));
const fields = fc.record(
  {
    allow: fc.option(withRareInvalid([{ epgs: ['Prod'] }], fc.array(allowRule, { maxLength: 4, size: 'max' })), {
      freq: 2,
    }),
    options: withRareInvalid([{ epgs: ['Prod/*/*'], set: { mtu: 1 } }], fc.array(optionRule, { maxLength: 2 })),
    naming: withRareInvalid('pretty', fc.constantFrom('readable', 'readable', 'readable', 'hashed')),
  },
  { requiredKeys: [] },
);
const buildFindings = (reason) => [{ reason, storedIn: 'status', message: `${reason}.` }];
const checkResults = fc.record(
  {
    vlan: fc.constantFrom(undefined, undefined, 102),
    domain: fc.constantFrom([], buildFindings('DomainMissing'), buildFindings('VlanNotInPool')),
    epg: fc.constantFrom([], buildFindings('EpgShutDown'), buildFindings('BridgeDomainMissing')),
    faults: fc.constantFrom([], buildFindings('FabricFault')),
    subnets: fc.subarray(['10.1.0.1/24', '10.2.0.1/24']),
  },
  { requiredKeys: [] },
);
const monitor = fc.oneof(
  fc.subarray([AAEP, 'B', 'Typo']).map((aaeps) => ({ kind: 'present', aaeps, paused: false })),
  fc.boolean().map((paused) => ({ kind: 'present', aaeps: [AAEP, 'B'], paused })),
  fc.record({ kind: fc.constant('absent'), wasDeletionObserved: fc.boolean(), isCrdRetained: fc.boolean() }),
);

/** Wraps `action` to run on one of the NADs that exist at that step, if any. */
const withExistingNad =
  (action) =>
  (fixture, index, ...rest) => {
    const nads = [...fixture.nads.values()].filter(({ name }) => !name.includes('clone'));
    if (nads.length > 0) action(fixture, nads[index % nads.length], ...rest);
  };

function startConsumer(fixture, { key, namespace }, kind) {
  const consumer = { kind, namespace, name: `user-${fixture.now}`, createdAt: fixture.advanceClock(1000).now };
  fixture.consumersByKey.set(key, [...(fixture.consumersByKey.get(key) ?? []), consumer]);
}

function makeChain(fixture, nad) {
  if (!nad.cni || nad.cni.plugins) return;
  const { cniVersion, name, ...plugin } = nad.cni;
  fixture.editNad(nad, { config: JSON.stringify({ cniVersion, name, plugins: [plugin, { type: 'tuning' }] }) });
}

function setCheckResults(fixture, { owner, annotations }, { vlan = Number(annotations.vlan), ...parts }) {
  const entry = { vlan, ...parts };
  if (owner)
    fixture.checks = new Map([...(fixture.checks instanceof Map ? fixture.checks : []), [getBindingKey(owner), entry]]);
}

function setMonitor(fixture, state) {
  fixture.monitor = state.kind === 'present' ? { ...fixture.setMonitoredAaeps().monitor, ...state } : state;
}

function moveToOtherAaep(fixture, { owner, annotations }) {
  if (!owner) return;
  const name = formatEpgLabel(owner.epg);
  fixture
    .detachEpg(name, owner.aaep)
    .attachEpg(name, Number(annotations.vlan), { aaep: owner.aaep === AAEP ? 'B' : AAEP });
}

/** Also removes the annotation of the EPG `web`, which has none under the new `identifier`. */
function setIdentifier(fixture, identifier) {
  fixture.rules = { ...fixture.rules, identifier };
  fixture.annotateEpg('web');
}

function setVlanWithPod(fixture, nad, vlan) {
  startConsumer(fixture, nad, 'Pod');
  if (nad.owner) fixture.attachEpg(formatEpgLabel(nad.owner.epg), vlan, { aaep: nad.owner.aaep });
}

/** Each step is `[weight, argument arbitraries, action]`. */
const STEPS = {
  reconcile: [10, [], (fixture) => fixture.reconcile()],
  add: [8, [epg, encap, annotation, binding], (fixture, ...args) => fixture.addEpg(...args)],
  attach: [5, [epg, encap, binding], (fixture, ...args) => fixture.attachEpg(...args)],
  detach: [2, [epg, aaep], (fixture, ...args) => fixture.detachEpg(...args)],
  annotate: [
    3,
    [epg, fc.option(annotation, { nil: undefined, freq: 2 })],
    (fixture, ...args) => fixture.annotateEpg(...args),
  ],
  removeEpg: [3, [epg], (fixture, name) => fixture.removeEpg(name)],
  removeAaep: [1, [aaep], (fixture, name) => fixture.aaeps.delete(name)],
  addBulkEpgs: [
    2,
    [],
    (fixture) => BULK_EPGS.reduce((fixture, name, index) => fixture.addEpg(name, 103 + index), fixture).reconcile(),
  ],
  removeBulkEpgs: [
    2,
    [fc.constantFrom('detach', 'annotate')],
    (fixture, removalMode) =>
      BULK_EPGS.forEach((name) => (removalMode === 'detach' ? fixture.detachEpg(name) : fixture.annotateEpg(name))),
  ],
  addCiscoNad: [
    2,
    [epg, fc.constantFrom(101, 102), namespace],
    (fixture, name, vlan, namespace) => fixture.addCiscoNad(name, vlan, { namespace }),
  ],
  edit: [7, [fc.nat(), manualEdit], withExistingNad((fixture, nad, edit) => fixture.editNad(nad, edit))],
  copy: [
    2,
    [fc.nat(), namespace, manualEdit],
    withExistingNad((fixture, nad, namespace, edit) => fixture.editNad({ ...nad, namespace }, edit)),
  ],
  customName: [
    2,
    [fc.nat()],
    withExistingNad((fixture, { owner }) => Object.assign(fixture.epgs.get(owner?.epg) ?? {}, { customName: 'x' })),
  ],
  startWorkload: [7, [fc.nat(), fc.constantFrom('Pod', 'Pod', 'VirtualMachine')], withExistingNad(startConsumer)],
  setVlanWithPod: [4, [fc.nat(), encap], withExistingNad(setVlanWithPod)],
  stopWorkloads: [1, [fc.nat()], withExistingNad((fixture, { key }) => fixture.consumersByKey.delete(key))],
  setCanListConsumers: [1, [fc.boolean()], (fixture, canList) => (fixture.canListConsumers = canList)],
  namespace: [
    1,
    [namespace, fc.constantFrom('active', 'terminating')],
    (fixture, name, phase) => fixture.namespaces.set(name, buildNamespace(phase)),
  ],
  label: [
    2,
    [namespace, fc.constantFrom({}, { team: 'a' })],
    (fixture, ...args) => fixture.setNamespaceLabels(...args),
  ],
  setMonitorSpec: [3, [fields], (fixture, specFields) => fixture.setMonitorSpec(specFields)],
  attachToBothAaeps: [
    4,
    [epg, encap],
    (fixture, name, vlan) => fixture.attachEpg(name, vlan).attachEpg(name, vlan, { aaep: 'B' }),
  ],
  move: [3, [fc.nat()], withExistingNad(moveToOtherAaep)],
  unbind: [
    3,
    [fc.nat()],
    withExistingNad((fixture, { owner }) => owner && fixture.detachEpg(formatEpgLabel(owner.epg), owner.aaep)),
  ],
  chain: [2, [fc.nat()], withExistingNad(makeChain)],
  check: [4, [fc.nat(), checkResults], withExistingNad(setCheckResults)],
  noChecks: [1, [fc.constantFrom('off', undefined)], (fixture, checks) => (fixture.checks = checks)],
  setIsolation: [
    3,
    [epg, fc.constantFrom('isolated', 'isolated', 'open', 'unknown')],
    (fixture, ...args) => fixture.setIsolation(...args),
  ],
  approve: [
    2,
    [fc.nat()],
    withExistingNad((fixture, nad) => fixture.editNad(nad, { annotations: { 'aci-prune-approved': 'yes' } })),
  ],
  deletion: [
    1,
    [fc.constantFrom('auto', 'manual')],
    (fixture, deletion) => (fixture.rules = { ...fixture.rules, deletion }),
  ],
  monitor: [2, [monitor], setMonitor],
  configureNetwork: [2, [network], (fixture, settings) => fixture.configureNetwork(settings)],
  identifier: [2, [fc.constantFrom('new', 'cno')], setIdentifier],
  advanceClock: [3, [fc.constantFrom(1000, GRACE_PERIOD_MS)], (fixture, ms) => fixture.advanceClock(ms)],
};

const step = fc.oneof(
  ...Object.entries(STEPS).map(([name, [weight, args]]) => ({
    weight,
    arbitrary: fc.tuple(fc.constant(name), ...args),
  })),
);

/** A sequence of changes to a fabric and a cluster, as plain data that fast-check can shrink and print. */
export const histories = fc.record({
  network,
  specFields: fields,
  epgs: fc.array(fc.tuple(epg, encap, annotation, binding), { maxLength: 8, size: 'max' }),
  steps: fc.array(step, { maxLength: 40, size: 'max' }),
});

/** Runs first, because a short random run rarely generates a misspelled bridge. */
export const RARE_HISTORY = {
  network: BRIDGE,
  specFields: {},
  epgs: [['web', 101, 'shop', { aaep: AAEP }]],
  steps: [
    ['configureNetwork', { ...BRIDGE, bridge: 'br-typo' }],
    ['reconcile'],
    ['identifier', 'new'],
    ['reconcile'],
    ['monitor', { kind: 'absent', wasDeletionObserved: true, isCrdRetained: true }],
  ],
};

/** Replays a history, and calls `inspect` with the fixture before each reconcile, including a final one. */
export function replayHistory({ network, specFields, epgs, steps }, inspect) {
  const fixture = new PlanFixture()
    .configureNetwork(network)
    .setMonitorSpec(specFields)
    .setMonitoredAaeps(AAEP, 'B')
    .setNamespaceLabels('default', {});
  fixture.aaeps.set('B', []);
  for (const args of epgs) fixture.addEpg(...args);
  for (const [name, ...args] of [['reconcile'], ...steps, ['reconcile']]) {
    if (name === 'reconcile') inspect(fixture);
    STEPS[name][2](fixture, ...args);
  }
}
