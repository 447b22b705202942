import assert from 'node:assert/strict';
import { NETWORKS, VM_KINDS, WORKLOAD_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { buildKubevirtCrds, buildMtvCrds } from '../../src/sandbox/kube/crds.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { AAEP, getAnnotations, DB, computeNadName, WEB } from '../support/nads.ts';
import { generateEpgs, waitForPolls } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';

describe('a NAD in use', () => {
  scenario(
    'is kept for every kind of consumer, which one event names, and is deleted after that consumer',
    async (fixture) => {
      const guestNamespace = await fixture.createNamespace('guests');
      const makePodFactory = (ns, key, formatValue) => async (consumer, nad) => {
        await fixture.cluster.createPod(ns, consumer, { [key]: formatValue(nad) });
        return paths.pods(ns, consumer);
      };
      const makeVmFactory = (kind, ns) => async (consumer, nad) => {
        await fixture.cluster.createVm(ns, consumer, ns === fixture.ns ? nad : `${fixture.ns}/${nad}`, kind);
        return paths[kind](ns, consumer);
      };
      const makeWorkloadFactory = (kind) => async (consumer, nad) => {
        await fixture.cluster.createWorkload(fixture.ns, consumer, kind, nad);
        return paths[kind](fixture.ns, consumer);
      };
      const consumers = Object.entries({
        'by-list': makePodFactory(fixture.ns, NETWORKS, (nad) => `other@net1, ${nad}@net2`),
        'by-json': makePodFactory(guestNamespace, NETWORKS, (nad) =>
          JSON.stringify([{ Name: nad, NAMESPACE: fixture.ns }]),
        ),
        'by-default': makePodFactory(
          guestNamespace,
          'v1.multus-cni.io/default-network',
          (nad) => `${fixture.ns}/${nad}`,
        ),
        'by-status': makePodFactory(guestNamespace, 'k8s.v1.cni.cncf.io/network-status', (nad) =>
          JSON.stringify([{ name: `${fixture.ns}/${nad}` }]),
        ),
        'guest-vm': makeVmFactory('VirtualMachine', guestNamespace),
        ...Object.fromEntries(VM_KINDS.map((kind) => [`a-${kind.toLowerCase()}`, makeVmFactory(kind, fixture.ns)])),
        ...Object.fromEntries(WORKLOAD_KINDS.map((kind) => [`a-${kind.toLowerCase()}`, makeWorkloadFactory(kind)])),
      }).map(([consumer, create]) => ({ consumer, create, epg: `Prod/shop/${consumer.replaceAll('-', '')}` }));
      // An equal number of NADs stay desired, so that the circuit breaker does not trip.
      await fixture.startWithEpgs({
        ...generateEpgs(consumers.length),
        ...Object.fromEntries(consumers.map(({ epg }, index) => [epg, 100 + index])),
      });
      await fixture.cluster.createPod(fixture.ns, 'nonsense', { [NETWORKS]: '[{"name": 7}, null, "' });
      const consumerPaths = await Promise.all(
        consumers.map(({ consumer, create, epg }) => create(consumer, computeNadName(epg))),
      );

      for (const { epg } of consumers) fixture.fabric.detach(AAEP, epg);
      for (const { epg } of consumers) await fixture.waitForOutOfSync(epg, 'AaepEpgDetached');
      await waitForPolls(fixture);
      for (const { consumer, epg } of consumers) {
        fixture.assertNeverDeleted(epg);
        const warnings = (await fixture.listEvents(epg)).filter(({ type }) => type === 'Warning');
        assert.deepEqual(
          warnings.map(({ reason, message }) => [reason, message.includes(consumer)]),
          [['AaepEpgDetached', true]],
        );
      }

      for (const path of consumerPaths) await fixture.cluster.call('DELETE', `${path}?propagationPolicy=Background`);
      for (const { epg } of consumers) await fixture.waitForDeletion(epg);
    },
  );

  scenario(
    'is kept until its last consumer ends, causes no pod list in the meantime, and is not kept for a finished pod',
    async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 });
      for (const name of ['one', 'two']) await fixture.createLauncherPod(name, WEB);
      fixture.fabric.deleteEpg(WEB);
      await fixture.waitForOutOfSync(WEB, 'EpgDeleted');
      await fixture.deletePod('one');
      await waitForPolls(fixture);
      fixture.gateway.requests.length = 0;
      await waitForPolls(fixture);
      assert.deepEqual(
        fixture.gateway.requests.filter((line) => /\/pods(\?|$)/.test(line)),
        [],
      );
      fixture.assertNeverDeleted(WEB);
      await fixture.cluster.call('PATCH', `${paths.pods(fixture.ns, 'two')}/status`, {
        status: { phase: 'Succeeded' },
      });
      await fixture.waitForDeletion(WEB);
    },
  );

  scenario('is kept for a Job until it ends, and for an MTV Plan until it succeeds or is archived', async (fixture) => {
    await fixture.installCrds(...buildMtvCrds());
    const [mtv, batch] = [await fixture.createNamespace('mtv'), 'Prod/shop/batch'];
    const epgs = [WEB, DB, batch];
    await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102, [batch]: 103 });
    await fixture.cluster.createPlan(mtv, 'wave-1', { namespace: fixture.ns, name: computeNadName(WEB) });
    await fixture.cluster.createPlan(mtv, 'wave-2', { namespace: fixture.ns, name: computeNadName(DB) });
    await fixture.cluster.createWorkload(fixture.ns, 'import', 'Job', computeNadName(batch));
    for (const epg of epgs) fixture.fabric.detach(AAEP, epg);
    await fixture.waitForEvent(WEB, ({ message }) => message.includes('wave-1'));
    await fixture.waitForIdle();
    for (const epg of epgs) fixture.assertNeverDeleted(epg);

    const buildTrueConditions = (...types) => types.map((type) => ({ type, status: 'True' }));
    await fixture.cluster.call('PATCH', paths.plans(mtv, 'wave-1'), {
      status: { conditions: buildTrueConditions('Succeeded') },
    });
    await fixture.cluster.call('PATCH', paths.plans(mtv, 'wave-2'), { spec: { archived: true } });
    const status = { startTime: '2020-01-01T00:00:00Z', conditions: buildTrueConditions('FailureTarget', 'Failed') };
    await fixture.cluster.call('PATCH', `${paths.Job(fixture.ns, 'import')}/status`, { status });
    for (const epg of epgs) await fixture.waitForDeletion(epg);
  });

  scenario('is in sync again, with a Normal event, when its EPG returns', async (fixture) => {
    await fixture.startWithEpgs({ [WEB]: 101 });
    await fixture.createLauncherPod('virt-launcher-web', WEB);
    fixture.fabric.unannotate(WEB, 'cno-namespace');
    await fixture.waitForOutOfSync(WEB, 'NamespaceAnnotationRemoved');
    const earlierUids = (await fixture.listEvents(WEB)).map(({ metadata }) => metadata.uid);
    fixture.fabric.annotate(WEB, 'cno-namespace', fixture.ns);
    assert.equal(getAnnotations(await fixture.waitForInSync(WEB))['aci-sync-reason'], undefined);
    await fixture.waitForEvent(WEB, ({ type, metadata }) => type === 'Normal' && !earlierUids.includes(metadata.uid));
    fixture.assertNeverDeleted(WEB);
  });

  for (const kind of ['pods', 'virtualmachines']) {
    scenario(`is assumed while ${kind} cannot be listed`, async (fixture) => {
      await fixture.startWithEpgs({ [WEB]: 101 });
      fixture.gateway.fault = (_, url) => (url.includes(`/${kind}?`) ? 403 : undefined);
      fixture.fabric.detach(AAEP, WEB);
      await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached');
      await waitForPolls(fixture, 1);
      fixture.assertNeverDeleted(WEB);
      fixture.gateway.fault = undefined;
      await fixture.waitForDeletion(WEB);
    });
  }

  scenario(
    'is detected once KubeVirt is installed, although its CRDs were missing at the last search',
    async (fixture) => {
      const installKubevirtCrds = () => Promise.all(buildKubevirtCrds().map((crd) => fixture.cluster.installCrd(crd)));
      fixture.addCleanup(installKubevirtCrds);
      await Promise.all(buildKubevirtCrds().map((crd) => fixture.cluster.removeCrd(crd)));
      await fixture.startWithEpgs({ [WEB]: 101, [DB]: 102 });
      fixture.fabric.detach(AAEP, DB);
      await fixture.waitForDeletion(DB);
      await installKubevirtCrds();
      await fixture.cluster.createVm(fixture.ns, 'web', computeNadName(WEB));
      fixture.fabric.detach(AAEP, WEB);
      await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached');
      fixture.assertNeverDeleted(WEB);
    },
  );
});
