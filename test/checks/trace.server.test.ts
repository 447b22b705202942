import assert from 'node:assert/strict';
import { toCheckOutput } from '../../src/checks/check.ts';
import { Diagnosis } from '../../src/checks/diagnosis.ts';
import { toNad } from '../../src/model/nad.ts';
import { createPlacement } from '../../src/model/placement.ts';
import { toOkRead } from '../../src/model/read.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { toPod } from '../../src/observe/pods.ts';
import { mergeVm, toInstance, toVm } from '../../src/observe/vms.ts';
import {
  DEFAULT_DOMAIN,
  toAaepDn,
  toEpgDn,
  toPathDn,
  toPhysicalDomainDn,
} from '../../src/sandbox/apic/distinguished-names.ts';
import { buildNetworkState, buildVmObjects } from '../../src/sandbox/kube/hosts.ts';
import { useSimulatedApic } from '../apic/fixture.ts';
import { AAEP, DB, MANAGER, WEB } from '../support/nads.ts';

const MAC = '02:5a:c3:00:00:1f';
const CHECKS = ['workload', 'NAD', 'node', 'binding', 'domain', 'EPG', 'faults', 'endpoint', 'address'];
const FABRIC_CHECKS = CHECKS.slice(3).join(' ');
const [EARLY, CHANGE, LATE] = ['10', '11', '12'].map((hour) => `2026-01-01T${hour}:00:00Z`);
const POOL = 'uni/infra/vlanns-[sandbox]-static';

function createHealthyFixture(fabric) {
  fabric.addEpg(WEB, { 'cno-namespace': 'shop' });
  fabric.addEpg(DB);
  fabric.attach(AAEP, WEB, 101);
  fabric.addBridgeDomain('common/lan', ['10.1.0.1/24']);
  fabric.useBridgeDomain(WEB, 'lan');
  fabric.learnEndpoint(WEB, MAC, { vlan: 101, paths: [toPathDn([101, 102], 'w1_vpc')] });
  const addresses = ['10.1.0.20', 'fe80::1', '169.254.0.7'];
  const { vm, instance, launcher } = buildVmObjects({
    namespace: 'shop',
    name: 'web',
    nad: 'lan',
    node: 'w1',
    mac: MAC,
    addresses,
  });
  launcher.metadata.creationTimestamp = EARLY;
  return {
    fabric,
    vm,
    instance,
    nic: instance.status.interfaces[0],
    pods: [launcher],
    annotations: { 'managed-by': MANAGER, 'aaep-name': AAEP, 'epg-dn': toEpgDn(WEB), vlan: '101' },
    config: { type: 'bridge', bridge: 'br-vm', vlan: 101, mtu: 1500 },
    nodes: { w1: buildNetworkState(), w2: buildNetworkState() },
    advertisedBridges: [],
    aaeps: [AAEP],
    aaepsByNode: {},
    otherNads: [],
    fallback: [],
  };
}

const buildNad = (namespace, name, annotations, config) =>
  toNad({ namespace, name, labels: {}, annotations, config: JSON.stringify(config) });

/** Reads the fabric parts from the simulated APIC, and builds the cluster parts from `fixture`. */
async function observeFixture(fixture, apic) {
  const vm = fixture.instance
    ? mergeVm(toVm(fixture.vm), toInstance(fixture.instance), fixture.pods.map(toPod))
    : toVm(fixture.vm);
  const items = [{ ...vm, ...fixture.workload }, ...fixture.fallback.map((other) => ({ ...vm, ...other }))];
  const source = {
    getFabric: async () => createLiveFabric(apic),
    getConfiguration: async () => ({ rules: { identifier: 'cno' } }),
  };
  const parts = ['fabric', 'bindings', 'epgs', 'bridgeDomains', 'domains', 'faults', 'endpoints'];
  const scope = { spec: { aaeps: fixture.aaeps }, epgs: [WEB, DB].map(toEpgDn), workloads: items };
  const nads = [
    ...(fixture.config ? [buildNad('shop', 'lan', fixture.annotations, fixture.config)] : []),
    ...fixture.otherNads,
  ];
  const mapNodes = (toValue) =>
    toOkRead(new Map(Object.entries(fixture.nodes).map(([name, state]) => [name, toValue(state)])));
  return {
    ...(await observeParts(source, parts, scope)),
    monitor: toOkRead({
      kind: 'present',
      paused: false,
      validationErrors: [],
      aaeps: fixture.aaeps,
      naming: fixture.naming,
    }),
    nads: toOkRead({ byKey: new Map(nads.map((nad) => [nad.key, nad])), failuresByNamespace: new Map() }),
    workloads: toOkRead({ items, denied: new Map() }),
    nodes: mapNodes(() => ({ advertisedBridges: fixture.advertisedBridges })),
    nodeStates: mapNodes((currentState) => ({ currentState })),
  };
}

function diagnoseFixture(fixture, observation) {
  const [workload] = fixture.workloads ?? observation.workloads.value.items;
  return new Diagnosis(observation, (node) => fixture.aaepsByNode[node]).diagnoseInterface(workload, workload.nics[0]);
}

const addOtherNad = (fixture, namespace, name, epg, vlan, overrides) =>
  fixture.otherNads.push(
    buildNad(
      namespace,
      name,
      { 'managed-by': MANAGER, 'aaep-name': AAEP, 'epg-dn': toEpgDn(epg), vlan: String(vlan), ...overrides },
      { type: 'bridge', bridge: 'br-vm', vlan },
    ),
  );
const addClone = (fixture, nad, overrides) =>
  fixture.fallback.push({ name: 'clone', nics: [{ nad, mac: MAC, link: 'up' }], ...overrides });
const markOutOfSync = (fixture, reason) =>
  Object.assign(fixture.annotations, { 'aci-sync-status': 'out-of-sync', 'aci-sync-reason': reason });
const detachEpg = (fixture) => (fixture.fabric.detach(AAEP, WEB), markOutOfSync(fixture, 'AaepEpgDetached'));
const renameNad = (fixture, name) => (fixture.vm.spec.template.spec.networks[0].multus.networkName = name);
const createNodeSetter = (spec) => (fixture) => (fixture.nodes.w1 = buildNetworkState(spec));
const getBridge = (fixture) => fixture.nodes.w1.interfaces.at(-1);
const markVlanChanged = (fixture) =>
  Object.assign(fixture.annotations, { 'aci-previous-vlan': '99', 'aci-vlan-changed-at': CHANGE });
const moveEndpoint = (fixture, epg, vlan) => (
  fixture.fabric.removeEndpoint(WEB, MAC),
  fixture.fabric.learnEndpoint(epg, MAC, { vlan })
);
const addSecondAaep = (fixture) => (fixture.fabric.addAaep('B'), fixture.aaeps.push('B'));

function addPlacement(fixture) {
  addSecondAaep(fixture);
  const { resource } = createPlacement([AAEP]);
  fixture.annotations['k8s.v1.cni.cncf.io/resourceName'] = resource;
  for (const { spec } of fixture.pods) spec.containers = [{ resources: { requests: { [resource]: '1' } } }];
}

function startMigration(fixture) {
  const target = structuredClone(fixture.pods[0]);
  Object.assign(target.metadata, { name: 'virt-launcher-web-new', creationTimestamp: LATE });
  target.spec.nodeName = 'w2';
  fixture.pods.push(target);
}

function useLocalnet(fixture, ports = [{ name: 'bond1' }]) {
  fixture.config = {
    type: 'ovn-k8s-cni-overlay',
    topology: 'localnet',
    physicalNetworkName: 'aci',
    vlanID: 101,
    mtu: 1500,
  };
  const port = [{ name: 'br-aci' }, { name: 'patch-aci-to-br-int' }, ...ports];
  fixture.nodes.w1.interfaces.splice(-1, 1, { name: 'br-aci', type: 'ovs-bridge', state: 'down', bridge: { port } });
  fixture.nodes.w1.interfaces.push({ name: 'br-aci', type: 'ovs-interface', state: 'up' });
  fixture.nodes.w1.ovn = { 'bridge-mappings': [{ localnet: 'aci', bridge: 'br-aci' }] };
}

/** Each row has a label, the checks that do not pass, the expected output pattern, and a function that injects the fault. */
// prettier-ignore
const CASES = [
  ["no fault", {}, /learned 02:5a:c3:00:00:1f on leaves 101-102 w1_vpc/, () => {}],
  ['a link that is down', { fail: 'workload' }, /link of nic1 is down/, (fixture) => (fixture.nic.linkState = 'down')],
  ['a link that the spec disables', { fail: 'workload' }, /set the state of interface nic1 to up/, (fixture) => { delete fixture.nic.linkState; fixture.instance.spec.domain.devices.interfaces[0].state = 'down'; }],
  ['a stopped VM', { warn: 'workload', skip: 'node endpoint address' }, /Stopped/, (fixture) => (fixture.instance = undefined)],
  ['an instance that is being scheduled', { warn: 'workload', skip: 'node endpoint address' }, /Scheduling/, (fixture) => (fixture.instance.status = { phase: 'Scheduling' })],
  ['an interface that is not plugged yet', { warn: 'workload', skip: 'node endpoint address' }, /not attached yet/, (fixture) => (fixture.instance.spec = {})],

  ['a clone', { fail: 'workload' }, /also used by vm\/clone in shop.*DuplicateMac/, (fixture) => addClone(fixture, 'shop/lan')],
  ["a clone on another namespace's NAD of the EPG", { fail: 'workload' }, /vm\/clone in test/, (fixture) => { addOtherNad(fixture, 'test', 'x', WEB, 101); addClone(fixture, 'test/x', { namespace: 'test' }); }],
  ['a clone in another EPG', {}, /link is up/, (fixture) => { addOtherNad(fixture, 'shop', 'db', DB, 102); addClone(fixture, 'shop/db'); }],
  ["a clone on an unmanaged NAD with the EPG's VLAN", { fail: 'workload' }, /DuplicateMac/, (fixture) => { fixture.otherNads.push(buildNad('shop', 'own', {}, fixture.config)); addClone(fixture, 'shop/own'); }],
  ["a clone on an unmanaged NAD with another VLAN", {}, /link is up/, (fixture) => { fixture.otherNads.push(buildNad('shop', 'own', {}, { ...fixture.config, vlan: 7 })); addClone(fixture, 'shop/own'); }],
  ['a thousand clones', { fail: 'workload' }, /used by (vm\/clone\d in shop, ){5}in the same/, (fixture) => { for (let i = 0; i < 1000; i++) addClone(fixture, 'shop/lan', { name: `clone${i}` }); }],
  ['a clone that is stopped', {}, /link is up/, (fixture) => addClone(fixture, 'shop/lan', { state: 'Stopped' })],
  ["the two launcher pods of a VM that is not visible", {}, /link is up/, (fixture) => { fixture.workload = { kind: 'Pod', instance: 'web' }; addClone(fixture, 'shop/lan', fixture.workload); }],
  ["an unschedulable instance", { warn: 'workload', skip: 'node endpoint address' }, /The scheduler reports: 0\/3 nodes/, (fixture) => (fixture.instance.status = { phase: 'Scheduling', conditions: [{ type: 'PodScheduled', status: 'False', message: '0/3 nodes' }] })],
  ['too many interfaces', { warn: 'workload' }, /6 more interfaces than the 64/, (fixture) => (fixture.workload = { omittedNicCount: 6 })],

  ["a spec that now references another NAD", {}, /shop\/lan is in sync.*now references shop\/gone/, (fixture) => renameNad(fixture, 'gone')],
  ["a spec that references another NAD after the old one went out of sync", { fail: 'NAD', skip: 'binding domain' }, /now references shop\/new\. Restart or migrate/, (fixture) => (renameNad(fixture, 'new'), detachEpg(fixture))],
  ['a plain pod on a NAD for VMs', { warn: 'NAD' }, /PodInterfaceDisabled/, (fixture) => { fixture.workload = { kind: 'Pod' }; fixture.config.disableContainerInterface = true; }],
  ['a VM on a NAD for VMs', {}, /in sync/, (fixture) => (fixture.config.disableContainerInterface = true)],
  ['a fenced bridge', { fail: 'NAD' }, /is fenced[^]*VlanReassigned[^]*br-vm leads to bond1/, (fixture) => { fixture.annotations['aci-former-bridge'] = 'br-vm'; fixture.config.bridge = 'fenced by vmm-lite: no'; }],
  ['a fenced localnet', { fail: 'NAD' }, /is fenced/, (fixture) => { useLocalnet(fixture); fixture.annotations['k8s.v1.cni.cncf.io/resourceName'] = 'aci.attachmentmonitor/fenced'; }],
  ['an EPG that was replaced', { fail: 'NAD', skip: 'binding domain' }, /Prod\/shop\/db has replaced it, with the NAD shop\/new[^]*\nkubectl patch virtualmachine web -n shop .*"value":"new"/, (fixture) => (detachEpg(fixture), addOtherNad(fixture, 'shop', 'new', DB, 101))],
  ["a replaced EPG with the same custom name and another VLAN", { fail: 'NAD', skip: 'binding domain' }, /replaced it/, (fixture) => { detachEpg(fixture); fixture.annotations['cno-name'] = 'lan'; addOtherNad(fixture, 'shop', 'new', DB, 102, { 'cno-name': 'lan' }); }],
  ["another team's EPG on the VLAN", { fail: 'NAD', skip: 'binding domain' }, /may belong to another EPG\. The network/, (fixture) => (detachEpg(fixture), addOtherNad(fixture, 'bank', 'new', DB, 101))],
  ['a missing NAD', { fail: 'NAD', skip: `node ${FABRIC_CHECKS}` }, /NAD shop\/lan, which does not exist/, (fixture) => (fixture.config = undefined)],
  ['a NAD that is out of sync', { fail: 'NAD', skip: 'binding domain' }, /AaepEpgDetached/, (fixture) => { fixture.fabric.detach(AAEP, WEB); Object.assign(fixture.annotations, { 'aci-sync-status': 'out-of-sync', 'aci-sync-reason': 'AaepEpgDetached' }); }],
  ['a VM on a previous VLAN', { fail: 'NAD', skip: 'endpoint' }, /started on VLAN 99/, (fixture) => (markVlanChanged(fixture), moveEndpoint(fixture, DB, 99))],
  ['a VM that still migrates off a previous VLAN', { fail: 'NAD' }, /migrating to w2/, (fixture) => (markVlanChanged(fixture), startMigration(fixture))],
  ['a VM that has migrated since the VLAN changed', {}, /runs on w2, and/, (fixture) => { markVlanChanged(fixture); startMigration(fixture); fixture.instance.status.nodeName = 'w2'; }],
  ['an unmanaged NAD', { warn: 'NAD', skip: FABRIC_CHECKS }, /not managed/, (fixture) => { fixture.annotations = {}; fixture.config = { plugins: [fixture.config] }; }],

  ['a missing bridge', { fail: 'node' }, /no bridge br-vm \(found: br-mv\)/, createNodeSetter({ bridge: 'br-mv' })],
  ['a bridge that is down', { fail: 'node' }, /bridge br-vm is down/, (fixture) => (getBridge(fixture).state = 'down')],
  ['a bridge with only a veth', { fail: 'node' }, /has no uplink/, (fixture) => (getBridge(fixture).bridge.port[0].name = 'veth12ab')],
  ['an uplink that does not exist', { fail: 'node' }, /bond9 of br-vm does not exist/, (fixture) => (getBridge(fixture).bridge.port[0].name = 'bond9')],
  ['an uplink that is down', { fail: 'node' }, /bond1 of br-vm is down/, createNodeSetter({ state: 'down' })],
  ['a bond with every link down', { fail: 'node' }, /no link that is up/, createNodeSetter({ members: ['down', 'down'] })],
  ['a trunk without the VLAN', { fail: 'node' }, /does not trunk VLAN 101: it trunks 102-299/, createNodeSetter({ trunk: [102, 299] })],
  ['a small MTU', { fail: 'node' }, /MTU 1499, and the NAD requires 1500/, createNodeSetter({ mtu: 1499 })],
  ["a trunk range and an MTU at the exact limits", {}, /trunks VLAN 101/, createNodeSetter({ mtu: 1500, trunk: [101, 101] })],
  ["a bond with one of two links down", { warn: 'node' }, /1 of its 2 links down: ens2f1/, createNodeSetter({ members: ['up', 'down'] })],
  ["a migration's broken target", { fail: 'node' }, /w2, the migration's target, uplink bond1 of br-vm is down/, (fixture) => { fixture.instance.status.migrationState = { targetNode: 'w2' }; fixture.nodes.w2 = buildNetworkState({ state: 'down' }); }],
  ['a node without NMState', { skip: 'node' }, /w1 has no NodeNetworkState/, (fixture) => { fixture.nodes.w1 = undefined; fixture.advertisedBridges = ['br-vm']; }],
  ['a node that advertises other bridges only', { fail: 'node' }, /found: br-x/, (fixture) => { fixture.nodes.w1 = undefined; fixture.advertisedBridges = ['br-x']; }],
  ['a localnet', {}, /br-aci leads to bond1/, useLocalnet],
  ['a localnet on an OVS bond with a link down', { warn: 'node' }, /down: ens2f0 is down/, (fixture) => { createNodeSetter({ members: ['down', 'up'] })(fixture); useLocalnet(fixture, [{ name: 'ovs0', 'link-aggregation': { port: [{ name: 'ens2f0' }, { name: 'ens2f1' }] } }]); }],
  ['a localnet without a mapping', { fail: 'node' }, /localnet aci is not mapped/, (fixture) => (useLocalnet(fixture), delete fixture.nodes.w1.ovn)],
  ['a localnet without an uplink', { fail: 'node' }, /br-aci has no uplink/, (fixture) => useLocalnet(fixture, [])],

  ['a detached EPG', { fail: 'binding', skip: 'domain' }, /no binding on a monitored AAEP/, (fixture) => fixture.fabric.detach(AAEP, WEB)],
  ['a deleted EPG', { fail: 'binding', skip: 'domain EPG faults address', warn: 'endpoint' }, /the EPG is deleted/, (fixture) => fixture.fabric.deleteEpg(WEB)],
  ['another VLAN', { fail: 'binding' }, /VLAN 101, but it has vlan-102/, (fixture) => fixture.fabric.attach(AAEP, WEB, 102)],
  ['an untagged binding', { fail: 'binding' }, /UntaggedBinding/, (fixture) => fixture.fabric.attach(AAEP, WEB, 101, { mode: 'untagged' })],
  ['an AAEP that is not monitored', { fail: 'binding', skip: 'domain faults' }, /not monitored/, (fixture) => (fixture.aaeps = [])],
  ['an EPG on one AAEP of two', { warn: 'binding' }, /PartlyAttached/, addSecondAaep],
  ["a VLAN that is also another EPG's", { warn: 'binding' }, /VlanAmbiguous/, (fixture) => fixture.fabric.attach(AAEP, DB, 101)],
  ['a private VLAN', { warn: 'binding' }, /PrivateVlan/, (fixture) => fixture.fabric.attach(AAEP, WEB, 101, { primaryEncap: 'vlan-900' })],
  ["an AAEP that is not visible", { skip: 'binding domain' }, /AAEP \S+ is not visible/, (fixture) => (fixture.fabric.hidden = [toAaepDn(AAEP)])],

  ["a node on an AAEP that lacks the EPG", { fail: 'binding', skip: 'domain' }, /bound to B, the node's AAEP,.*is bound to EPG Prod\/shop\/db[^]*a node on /, (fixture) => { addSecondAaep(fixture); fixture.fabric.attach('B', DB, 101); fixture.aaepsByNode.w1 = 'B'; }],
  ['a node on the AAEP that has the EPG', {}, /is bound/, (fixture) => { addSecondAaep(fixture); fixture.fabric.attach('B', DB, 101); fixture.aaepsByNode.w1 = AAEP; }],
  ['a migration to an AAEP that lacks the EPG', { fail: 'binding', skip: 'domain' }, /bound to B/, (fixture) => { addSecondAaep(fixture); startMigration(fixture); fixture.aaepsByNode = { w1: AAEP, w2: 'B' }; }],
  ['an EPG on one AAEP of two, whose stopped VM will be placed', { warn: 'workload', skip: 'node endpoint address' }, /is bound/, (fixture) => { addPlacement(fixture); fixture.instance = undefined; }],
  ["a placed EPG on one AAEP of two, with the VM on a node whose AAEP is unknown", { warn: 'binding' }, /PartlyAttached/, addPlacement],
  ["a node's AAEP that lacks the domain", { fail: 'domain' }, /AAEP B share no domain/, (fixture) => { addSecondAaep(fixture); fixture.fabric.attach('B', WEB, 101); fixture.fabric.unlinkAaep('B', DEFAULT_DOMAIN); fixture.aaepsByNode.w1 = 'B'; }],
  ['a node on an unmonitored AAEP that has the EPG', { warn: 'binding' }, /AaepNotMonitored/, (fixture) => { fixture.fabric.addAaep('B'); fixture.fabric.attach('B', WEB, 101); fixture.aaepsByNode.w1 = 'B'; }],
  ['a node on an unmonitored AAEP that lacks it', { fail: 'binding', skip: 'domain' }, /bound to B.*not monitored/, (fixture) => { fixture.fabric.addAaep('B'); fixture.aaepsByNode.w1 = 'B'; }],

  ['an EPG without the domain', { fail: 'domain' }, /EPG has none, and the AAEP has sandbox.*DomainMissing/, (fixture) => fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN)],
  ['an AAEP without the domain', { fail: 'domain' }, /DomainMissing/, (fixture) => fixture.fabric.unlinkAaep(AAEP, DEFAULT_DOMAIN)],
  ['a pool without the VLAN', { fail: 'domain' }, /has 1-100, 102.*VlanNotInPool/, (fixture) => fixture.fabric.addPool('sandbox', [[102, 102], [1, 100]])],
  ['a domain without a pool', { fail: 'domain' }, /domain bare has no pool/, ({ fabric }) => { const domainWithoutPool = fabric.addDomain(toPhysicalDomainDn('bare')); fabric.unlinkEpg(WEB, DEFAULT_DOMAIN); fabric.linkEpg(WEB, domainWithoutPool); fabric.linkAaep(AAEP, domainWithoutPool); }],
  ["the VLAN in a second domain's pool", {}, /share domain two/, ({ fabric }) => { fabric.addPool('sandbox', [[1, 100]]); const secondDomain = fabric.addDomain(toPhysicalDomainDn('two'), fabric.addPool('two', [[101, 101]])); fabric.linkEpg(WEB, secondDomain); fabric.linkAaep(AAEP, secondDomain); }],
  ['a missing domain and the fault that it causes', { fail: 'domain', skip: 'faults' }, /Caused by the failure of domain/, (fixture) => { fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN); fixture.fabric.raiseFault(WEB, 'invalid-path,invalid-vlan'); }],
  ["a missing domain and an unrelated fault", { fail: 'domain faults' }, /FabricFault/, (fixture) => { fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN); fixture.fabric.raiseFault(WEB, 'encap-already-in-use'); }],
  ['a shared NAD whose second AAEP lacks the domain', { fail: 'domain' }, /AAEP B share no domain/, (fixture) => { addSecondAaep(fixture); fixture.naming = 'readable'; fixture.fabric.attach('B', WEB, 101); fixture.fabric.unlinkAaep('B', DEFAULT_DOMAIN); }],
  ["a pool that is not visible", { skip: 'domain' }, /VLAN pool of domain \S+ is not visible/, (fixture) => (fixture.fabric.hidden = [POOL])],
  ["encap blocks that are not visible", { skip: 'domain' }, /VLAN pool of domain \S+ is not visible/, (fixture) => (fixture.fabric.hiddenClasses = ['fvnsEncapBlk'])],

  ['an EPG that is shut down', { fail: 'EPG' }, /EpgShutDown/, (fixture) => fixture.fabric.setEpg(WEB, { shutdown: 'yes' })],
  ['a missing bridge domain', { fail: 'EPG', skip: 'address' }, /references bridge domain gone/, (fixture) => fixture.fabric.useBridgeDomain(WEB, 'gone')],
  ['a fault on a static port, and one on an unmonitored AAEP', {}, /No leaf has/, (fixture) => [{ port: 'eth1/7' }, { aaep: 'B' }].forEach((location) => fixture.fabric.raiseFault(WEB, 'invalid-path', location))],
  ["a fault on another rack than the node's", {}, /No leaf has/, (fixture) => { addSecondAaep(fixture); fixture.fabric.raiseFault(WEB, 'invalid-path', { aaep: 'B' }); fixture.aaepsByNode.w1 = AAEP; }],
  ["an EPG with intra-EPG isolation", { warn: 'EPG' }, /isolates/, (fixture) => fixture.fabric.setEpg(WEB, { pcEnfPref: 'enforced' })],
  ['a fault on two leaves', { fail: 'faults' }, /leaves 101, 102: invalid-vlan/, (fixture) => [102, 101].forEach((leaf) => fixture.fabric.raiseFault(WEB, 'invalid-vlan', { leaf }))],
  ["a cleared fault, and a fault of another EPG", {}, /No leaf has/, (fixture) => { fixture.fabric.clearFault(fixture.fabric.raiseFault(WEB, 'invalid-vlan')); fixture.fabric.raiseFault(`${WEB}2`, 'invalid-vlan'); }],

  ['a MAC address in another EPG', { fail: 'endpoint' }, /only in Prod\/shop\/db with VLAN 101 on leaf 101 eth1\/4/, (fixture) => moveEndpoint(fixture, DB, 101)],
  ['a MAC address on another VLAN', { fail: 'endpoint' }, /with VLAN 7/, (fixture) => moveEndpoint(fixture, WEB, 7)],
  ['a MAC address in two EPGs', {}, /w1_vpc/, (fixture) => fixture.fabric.learnEndpoint(DB, MAC, { vlan: 7 })],
  ["an EPG and its endpoints that are not visible", { skip: 'domain EPG faults endpoint address' }, /EPG \S+ is not visible/, (fixture) => (fixture.fabric.hidden = [toEpgDn(WEB)])],
  ["an EPG that is not visible, with the MAC address also in a visible EPG", { skip: 'domain EPG faults endpoint address' }, /EPG \S+ is not visible/, (fixture) => { fixture.fabric.hidden = [toEpgDn(WEB)]; fixture.fabric.learnEndpoint(DB, MAC, { vlan: 7 }); }],
  ["a guest that has sent no traffic", { warn: 'endpoint' }, /may not have sent traffic/, (fixture) => fixture.fabric.removeEndpoint(WEB, MAC)],
  ['a MAC address that only vCenter reports', { warn: 'endpoint' }, /may not have sent traffic/, (fixture) => fixture.fabric.learnEndpoint(WEB, MAC, { vlan: 2000, lcC: 'vmm' })],

  ['an address outside the subnet', { warn: 'address' }, /10\.1\.1\.20 is outside.* 10\.1\.0\.1\/24/, (fixture) => fixture.nic.ipAddresses.push('10.1.1.20')],
  ['an IPv6 address outside the subnet', { warn: 'address' }, /2001:db8:2::5 is outside/, (fixture) => { fixture.fabric.addEpgSubnet(WEB, '2001:db8:1::1/64'); fixture.nic.ipAddresses.push('2001:db8:2::5'); }],
  ['an address of a family with no subnet', {}, /10\.1\.0\.20 is in/, (fixture) => fixture.nic.ipAddresses.push('2001:db8::5')],
  ["a wrong address that only the fabric reports", { warn: 'address' }, /10\.9\.0\.9/, (fixture) => { fixture.nic.ipAddresses = []; fixture.fabric.learnEndpoint(WEB, MAC, { vlan: 101, ips: ['10.9.0.9'] }); }],
  ["a bridge domain that is not visible", { skip: 'address' }, /bridge domain \S+ is not visible/, (fixture) => { fixture.fabric.addEpgSubnet(WEB, '10.7.0.1/24'); fixture.fabric.hidden = ['uni/tn-common']; }],
];

describe("trace's checks", () => {
  const apicFixture = useSimulatedApic();
  for (const [label, expected, pattern, injectFault] of CASES) {
    const expectedLabels = Object.entries(expected).map(([result, names]) => `${result} ${names}`);
    it(`${label}: ${expectedLabels.join('; ') || 'all pass'}`, async () => {
      const fixture = createHealthyFixture(apicFixture.fabric);
      injectFault(fixture);
      const checks = diagnoseFixture(fixture, await observeFixture(fixture, apicFixture.createClient())).map(
        toCheckOutput,
      );
      const getExpectedResult = (name) =>
        Object.keys(expected).find((key) => expected[key].split(' ').includes(name)) ?? 'pass';
      assert.deepEqual(
        checks.map(({ check, result }) => `${result} ${check}`),
        CHECKS.map((name) => `${getExpectedResult(name)} ${name}`),
      );
      assert.match(checks.map(({ detail, remedy, reason }) => [detail, remedy, reason].join(' ')).join('\n'), pattern);
      for (const { remedy } of checks.filter(({ result }) => result === 'fail'))
        assert.match(remedy, /^The (workload's owner|(cluster|network)'s administrator): \w/);
    });
  }

  it('skip every check whose required read was denied or failed', async () => {
    const fixture = createHealthyFixture(apicFixture.fabric);
    fixture.nic.ipAddresses = [];
    apicFixture.fabric.learnEndpoint(WEB, MAC, { vlan: 101, ips: ['10.1.0.20'] });
    const observation = await observeFixture(fixture, apicFixture.createClient());
    fixture.workloads = observation.workloads.value.items;
    const CHECKS_BY_REQUIRED_READ = {
      monitor: 'binding',
      workloads: 'workload',
      nads: `NAD node ${FABRIC_CHECKS}`,
      nodeStates: 'node',
      fabric: 'binding',
      epgs: 'domain EPG faults address',
      domains: 'domain',
      bridgeDomains: 'address',
      faults: 'faults',
      endpoints: 'endpoint address',
    };
    for (const [part, expected] of Object.entries(CHECKS_BY_REQUIRED_READ)) {
      for (const state of ['denied', 'failed']) {
        const incompleteResults = diagnoseFixture(fixture, { ...observation, [part]: { state, cause: 'no' } }).filter(
          (checkResult) => checkResult.result !== 'pass',
        );
        assert.deepEqual(
          incompleteResults.map(({ check, result, readFailure }) => [check, result, readFailure.state]),
          expected.split(' ').map((check) => [check, 'skip', state]),
          part,
        );
      }
    }
  });

  it("skip the binding check if there are several AAEPs and the node's AAEP cannot be read", async () => {
    const fixture = createHealthyFixture(apicFixture.fabric);
    addSecondAaep(fixture);
    apicFixture.fabric.attach('B', WEB, 101);
    const observation = await observeFixture(fixture, apicFixture.createClient());
    assert.equal(diagnoseFixture(fixture, observation)[3].result, 'pass');
    for (const part of ['nodes', 'portPolicies']) {
      const { result, detail, reason } = toCheckOutput(
        diagnoseFixture(fixture, { ...observation, [part]: { state: 'failed', cause: 'no' } })[3],
      );
      assert.deepEqual([result, reason], ['skip', 'Unreachable']);
      assert.match(detail, /The node's AAEP is unknown: no/);
    }
  });

  it('keep the read failure on a result that is a warning', async () => {
    const fixture = createHealthyFixture(apicFixture.fabric);
    addSecondAaep(fixture);
    fixture.workload = { omittedNicCount: 1 };
    const observation = await observeFixture(fixture, apicFixture.createClient());
    fixture.workloads = observation.workloads.value.items;
    const failedRead = { state: 'failed', cause: 'no' };
    const warnResults = diagnoseFixture(fixture, { ...observation, nodes: failedRead, workloads: failedRead }).filter(
      (checkResult) => checkResult.result === 'warn',
    );
    assert.deepEqual(
      warnResults.map((checkResult) => [toCheckOutput(checkResult).reason, checkResult.readFailure]),
      [
        ['TooManyInterfaces', failedRead],
        ['PartlyAttached', failedRead],
      ],
    );
  });

  it('do not fail a localnet if an old snapshot lacks patch port peers', async () => {
    const fixture = createHealthyFixture(apicFixture.fabric);
    useLocalnet(fixture, []);
    const observation = await observeFixture(fixture, apicFixture.createClient());
    observation.nodeStates.value.get('w1').lacksDetails = true;
    assert.match(diagnoseFixture(fixture, observation)[2].readFailure.cause, /too old/);
  });

  it('are computed once for all VMs on one node and NAD', async () => {
    const fixture = createHealthyFixture(apicFixture.fabric);
    fixture.fallback.push({ name: 'second' });
    const diagnosis = new Diagnosis(await observeFixture(fixture, apicFixture.createClient()));
    const [first, second] = diagnosis.observation.workloads.value.items.map((workload) =>
      diagnosis.diagnoseInterface(workload, workload.nics[0]),
    );
    const sharedChecks = first.filter((checkResult, index) => checkResult === second[index]).map(({ check }) => check);
    assert.deepEqual(sharedChecks, ['NAD', 'node', 'binding', 'domain', 'EPG', 'faults']);
  });
});
