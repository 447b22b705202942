import assert from 'node:assert/strict';
import { parseMac } from '../../src/model/observation/workload.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { toPod } from '../../src/observe/pods.ts';
import { createSnapshotSource } from '../../src/observe/snapshot/replay.ts';
import { requireValue } from '../../src/observe/source.ts';
import { loadDemoSnapshot, getStoredObjects } from '../fixtures/snapshots.ts';

function describeNics(networks, status, extraAnnotations = {}) {
  const annotations = {
    'k8s.v1.cni.cncf.io/networks': networks,
    'k8s.v1.cni.cncf.io/network-status': JSON.stringify(status),
    ...extraAnnotations,
  };
  const { nics } = toPod({ metadata: { namespace: 'shop', name: 'app', annotations } });
  return nics.map(({ name, nad, mac, addresses, link }) =>
    [name, nad, mac, ...addresses, link].filter(Boolean).join(' '),
  );
}

describe("a pod's interfaces", () => {
  const podNetwork = { name: 'ovn-kubernetes', interface: 'eth0', ips: ['10.128.0.9'], default: true };

  it('are the requested ones until the pod reports a network status', () => {
    assert.deepEqual(describeNics('a, default/b@data'), ['net1 shop/a up', 'data default/b up']);
    assert.deepEqual(describeNics('[{"Name":"a","MAC":"02:AA:00:00:00:01"}]'), ['net1 shop/a 02:aa:00:00:00:01 up']);
    assert.deepEqual(describeNics('', undefined, { 'v1.multus-cni.io/default-network': 'shop/a' }), ['eth0 shop/a up']);
  });

  it('are the attached ones, even if the networks annotation was edited', () => {
    const attached = { name: 'shop/a', interface: 'net1', mac: '02:aa:00:00:00:01', ips: ['10.1.0.5'] };
    assert.deepEqual(describeNics('b@net2', [podNetwork, attached]), [
      'eth0 10.128.0.9 up',
      'net1 shop/a 02:aa:00:00:00:01 10.1.0.5 up',
      'net2 shop/b unplugged',
    ]);
  });

  it('are limited to 64, with truncated names, and the rest are counted', () => {
    const annotations = { 'k8s.v1.cni.cncf.io/networks': `${'x'.repeat(100_000)}${',a'.repeat(9999)}` };
    const { nics, omittedNicCount } = toPod({ metadata: { namespace: 'shop', name: 'app', annotations } });
    assert.deepEqual([nics.length, omittedNicCount], [64, 9936]);
    assert.ok(JSON.stringify(nics).length < 10_000);
  });

  it('tolerate malformed annotations', () => {
    assert.deepEqual(describeNics('[{"name":7},3,null]', 'x'), []);
    assert.deepEqual(describeNics('{{', [{ name: 'shop/a', interface: 5, mac: 'no', ips: 'x' }]), ['net0 shop/a up']);
  });
});

describe('a MAC address', () => {
  it('is parsed in the Linux, Windows and Cisco formats', () => {
    for (const text of ['02:5A:C3:00:00:1F', '02-5a-c3-00-00-1f', '025a.c300.001f'])
      assert.equal(parseMac(text), '02:5a:c3:00:00:1f');
    assert.equal(parseMac('02:5a:c3:00:00'), undefined);
  });
});

describe('a VM', () => {
  /** Observes the VM ledger-1 after `mutateObjects` has edited its VirtualMachine, VMI and launcher pod. */
  async function observeLedgerVm(mutateObjects) {
    const snapshot = await loadDemoSnapshot();
    const [vm, instance, launcher] = ['virtualmachines', 'virtualmachineinstances', 'pods'].map((plural) =>
      getStoredObjects(snapshot, plural).find(({ metadata }) => metadata.name.includes('ledger-1')),
    );
    const events = [];
    snapshot.cluster.push({ api: '/api/v1', plural: 'events', objects: events });
    mutateObjects({ vm, instance, launcher, events, cluster: snapshot.cluster });
    const { workloads } = await observeParts(createSnapshotSource(snapshot), ['workloads']);
    const { items, denied } = requireValue(workloads);
    return { ...items.find(({ name }) => name.includes('ledger-1')), denied: [...denied.keys()] };
  }
  const setNetworkName = (spec, name) => (spec.networks.find(({ multus }) => multus).multus.networkName = name);

  it('is on the NAD of its launcher pod, regardless of its current spec', async () => {
    const { nics } = await observeLedgerVm(({ vm, instance, launcher }) => {
      setNetworkName(vm.spec.template.spec, 'later');
      setNetworkName(instance.spec, 'later');
      instance.status.interfaces.find(({ name }) => name === 'nic1').podInterfaceName = 'pod1';
      launcher.metadata.annotations['k8s.v1.cni.cncf.io/network-status'] =
        '[{"name":"billing/now","interface":"pod1"}]';
    });
    const { nad, nextNad } = nics.find(({ name }) => name === 'nic1');
    assert.deepEqual([nad, nextNad], ['billing/now', 'billing/later']);
  });

  it("that cannot be scheduled has the scheduler's message", async () => {
    const { blocker } = await observeLedgerVm(({ instance, launcher }) => {
      instance.status = { phase: 'Scheduling' };
      launcher.status = {
        phase: 'Pending',
        conditions: [{ type: 'PodScheduled', status: 'False', message: 'no node' }],
      };
    });
    assert.deepEqual(blocker, { by: 'scheduler', message: 'no node' });
  });

  it("that cannot be attached has the kubelet's latest event message for its own pod", async () => {
    const { blocker } = await observeLedgerVm(({ instance, launcher, events }) => {
      instance.status = { phase: 'Scheduling' };
      const createEvent = (name, message, lastTimestamp) => ({
        metadata: { namespace: 'billing', name: message },
        involvedObject: { name },
        ...{ reason: 'FailedCreatePodSandBox', message, lastTimestamp },
      });
      const { name } = launcher.metadata;
      events.push(
        createEvent(name, 'first', '2030-01-01T00:00:00Z'),
        createEvent(name, 'fenced', '2030-01-02T00:00:00Z'),
      );
      events.push(createEvent('other', 'unrelated', '2030-01-03T00:00:00Z'));
    });
    assert.deepEqual(blocker, { by: 'kubelet', message: 'fenced' });
  });

  it('is reported as its running launcher pod, not as stopped, if the user cannot list VMIs', async () => {
    const { kind, state, denied } = await observeLedgerVm(({ cluster }) => {
      cluster.find(({ plural }) => plural === 'virtualmachineinstances').failure = { status: 403, message: 'no' };
    });
    assert.deepEqual([kind, state, denied], ['Pod', 'Running', ['virtualmachineinstances']]);
  });
});
