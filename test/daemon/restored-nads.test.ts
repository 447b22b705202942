import assert from 'node:assert/strict';
import { KubeError } from '../../src/cluster/access/error.ts';
import { AAEP, DB, WEB } from '../support/nads.ts';
import { GRACE_PERIOD_MS, POLL_INTERVAL_MS, REMOVAL_DELAY_MS, generateEpgVlans, useSimulation } from './simulation.ts';

describe('a NAD that another client creates while the daemon runs', () => {
  const { publishAndStart, tick } = useSimulation();

  /** Returns a backup of the NADs of `vlans`, after their bindings and the NADs themselves have been deleted. */
  async function startWithBackup(vlans = { [WEB]: 101 }) {
    const sim = await publishAndStart({ ...vlans, [DB]: 102 });
    const backup = Object.keys(vlans).map((epg) => sim.getNad(epg));
    for (const epg of Object.keys(vlans)) sim.fabric.detach(AAEP, epg);
    await tick(GRACE_PERIOD_MS + 2 * POLL_INTERVAL_MS);
    assert.equal(sim.cluster.nads.size, 1);
    const restore = (annotations = {}) => {
      for (const nad of backup)
        sim.cluster.store({
          ...nad,
          uid: `restored-${nad.uid}-${nad.name}`,
          annotations: { ...nad.annotations, ...annotations },
        });
      sim.reconciler.onNadChange();
      return tick(500);
    };
    return { sim, restore };
  }

  for (const [title, annotations] of Object.entries({
    'whose EPG is not bound': {},
    'whose AAEP is not monitored': { 'aaep-name': 'Main_site' },
    'whose backup has an expired grace period': { 'aci-stale-since': '2020-01-01T00:00:00Z', 'aci-doubt': 'restored' },
  }))
    it(`${title} is reported at once and deleted after the grace period, also across a restart`, async () => {
      const { sim, restore } = await startWithBackup();
      await restore(annotations);
      assert.equal(sim.getNad(WEB).annotations['aci-sync-status'], 'out-of-sync');
      assert.equal(sim.problems.length, 1);
      sim.start();
      await tick(GRACE_PERIOD_MS - 2000);
      assert.equal(sim.getNad(WEB).annotations['aci-doubt'], 'restored');
      await tick(5000);
      assert.equal(sim.getNad(WEB), undefined);
    });

  for (const count of [1, 15])
    it(`follows its EPG at once, and no longer counts as restored (${count} NADs)`, async () => {
      const { sim, restore } = await startWithBackup({ [WEB]: 101, ...generateEpgVlans(count - 1) });
      await restore({ 'aaep-name': 'Main_site' });
      const { key } = sim.getNad(WEB);
      sim.fabric.attach(AAEP, WEB, 201);
      await tick(1000);
      const { vlan, 'aci-sync-status': status, 'aci-doubt': cause } = sim.cluster.nads.get(key).annotations;
      assert.deepEqual([vlan, status, cause], ['201', 'in-sync', undefined]);
      sim.fabric.detach(AAEP, WEB);
      await tick(REMOVAL_DELAY_MS + 1000);
      assert.equal(sim.cluster.nads.get(key)?.annotations['aci-doubt'], count === 1 ? undefined : 'brake');
      assert.equal(sim.cluster.nads.has(key), count > 1);
    });

  it('waits if it was created while APIC was down since start-up', async () => {
    const { sim, restore } = await startWithBackup();
    sim.apic.fault = () => 500;
    sim.start();
    await tick(1000);
    await restore();
    sim.apic.fault = () => undefined;
    await tick(GRACE_PERIOD_MS / 2);
    assert.equal(sim.getNad(WEB).annotations['aci-doubt'], 'restored');
  });

  it('does not wait if it was desired before it was orphaned', async () => {
    const { sim, restore } = await startWithBackup();
    sim.cluster.getWriteError = ({ action }) =>
      action === 'create' ? new KubeError('HTTP 500', { status: 500 }) : undefined;
    sim.fabric.attach(AAEP, WEB, 101);
    await tick(100);
    await restore();
    sim.fabric.detach(AAEP, WEB);
    await tick(REMOVAL_DELAY_MS + 1000);
    assert.equal(sim.getNad(WEB), undefined);
  });
});

describe('a NAD that is already out of sync', () => {
  const { publishAndStart, tick } = useSimulation();

  it('has no removal delay, so its problem is the same after a restart', async () => {
    const sim = await publishAndStart({ [WEB]: 101, [DB]: 102 });
    sim.cluster.addPod('vm', sim.getNad(WEB).key);
    sim.fabric.detach(AAEP, WEB);
    await tick(2 * REMOVAL_DELAY_MS);
    const listMessages = () => sim.outcomes.at(-1).result.plan.problems.map(({ message }) => message);
    const messages = listMessages();
    sim.start();
    await tick(1000);
    assert.deepEqual(listMessages(), messages);
    sim.cluster.deletePod('vm');
    sim.start();
    await tick(REMOVAL_DELAY_MS / 2);
    assert.equal(sim.getNad(WEB), undefined);
  });
});
