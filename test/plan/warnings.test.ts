import assert from 'node:assert/strict';
import { AAEP, createWebFixture } from './fixture.ts';

const ON_B = { aaep: 'B' };
const addAaepB = (fixture) => fixture.setMonitoredAaeps(AAEP, 'B');

describe('a warning about a binding', () => {
  for (const [title, arrange, reason] of [
    ['in native mode', (fixture) => fixture.attachEpg('web', 101, { mode: 'native' }), 'UntaggedBinding'],
    ['in untagged mode', (fixture) => fixture.attachEpg('web', 101, { mode: 'untagged' }), 'UntaggedBinding'],
    [
      'whose VLAN an unannotated EPG has too',
      (fixture) => fixture.annotateEpg('db').attachEpg('db', 101),
      'VlanAmbiguous',
    ],
    [
      'whose VLAN another EPG has on another AAEP',
      (fixture) => addAaepB(fixture.addEpg('db', 101, 'lab', ON_B)),
      'PartlyAttached,VlanAmbiguous',
    ],
    ['that is a private VLAN', (fixture) => fixture.attachEpg('web', 101, { primaryEncap: 'vlan-7' }), 'PrivateVlan'],
    [
      'whose EPG is not attached to another AAEP',
      (fixture) => addAaepB(fixture.attachEpg('db', 7, ON_B)),
      'PartlyAttached',
    ],
    ['whose EPG is not attached to an AAEP that is not visible in APIC', addAaepB],
    [
      'whose EPG has another VLAN on another AAEP',
      (fixture) => addAaepB(fixture.attachEpg('web', 4001, ON_B)),
      'VlanAmbiguous',
    ],
    ['whose EPG has the same VLAN on another AAEP', (fixture) => addAaepB(fixture.attachEpg('web', 101, ON_B))],
    ['whose VLAN is also on an AAEP that is not monitored', (fixture) => fixture.addEpg('db', 101, 'lab', ON_B)],
    ['whose VLAN a deleted EPG had', (fixture) => fixture.attachEpg('db', 101, { state: 'missing-target' })],
    ['that owns its VLAN', (fixture) => fixture.addEpg('db', 101)],
  ]) {
    it(`${title} is ${reason ?? 'not reported'}, and its NAD stays in sync`, () => {
      const fixture = arrange(createWebFixture()).sync();
      assert.equal(fixture.getNad('web').annotations['aci-warnings'], reason);
      assert.equal(fixture.getNad('web').annotations['aci-sync-status'], 'in-sync');
    });
  }

  it('is sorted after the problems about missing NADs', () => {
    const fixture = createWebFixture().attachEpg('web', 101, { mode: 'native' }).addEpg('z', 5, 'later').sync();
    assert.deepEqual(
      fixture.lastPlan.problems.map(({ reason }) => reason),
      ['NamespaceMissing', 'UntaggedBinding'],
    );
  });
});

describe('a new VLAN', () => {
  const getVlanHistory = (fixture) => {
    const { annotations } = fixture.getNad('web');
    return [annotations['aci-previous-vlan'], annotations['aci-vlan-changed-at']];
  };
  const createChangedVlanFixture = () => createWebFixture().startWorkload('web').attachEpg('web', 102).sync();

  it('is written to the config, the label and the annotation', () => {
    const fixture = createWebFixture().attachEpg('web', 102);
    assert.deepEqual(fixture.reconcile(), ['update shop/web']);
    const { cni, labels, annotations } = fixture.getNad('web');
    assert.deepEqual([cni.vlan, labels.vlan, annotations.vlan], [102, '102', '102']);
    assert.deepEqual([getVlanHistory(fixture), fixture.events], [[undefined, undefined], []]);
  });

  it('records no previous VLAN for a stopped VM', () => {
    const fixture = createWebFixture()
      .startWorkload('web', 'vm', { kind: 'VirtualMachine' })
      .attachEpg('web', 102)
      .sync();
    assert.deepEqual([getVlanHistory(fixture), fixture.problems], [[undefined, undefined], []]);
  });

  it('is applied while pods are running, and an event and the status list the pods', () => {
    const fixture = createChangedVlanFixture();
    assert.equal(fixture.getNad('web').cni.vlan, 102);
    assert.deepEqual(getVlanHistory(fixture), ['101', '2026-03-01T12:00:02.000Z']);
    assert.deepEqual(fixture.events, ['Warning VlanUpdatedInAaepEpgAttach', 'Warning WorkloadsOnOldVlan']);
    assert.match(fixture.actions[0].events[0].message, /from 101 to 102\. Pod shop\/vm-1 will stay on VLAN 101/);
    assert.deepEqual(fixture.problems, ['shop/web WorkloadsOnOldVlan']);
  });

  it('keeps aci-previous-vlan until the last older pod has stopped', () => {
    const fixture = createChangedVlanFixture().startWorkload('web', 'newer');
    assert.deepEqual(fixture.reconcile(), []);
    assert.match(fixture.getProblemMessage('WorkloadsOnOldVlan'), /^Still on VLAN 101: Pod shop\/vm-1\. /);
    fixture.stopWorkload('vm-1').reconcile();
    assert.deepEqual([getVlanHistory(fixture), fixture.problems], [[undefined, undefined], []]);
  });

  it('is applied, and keeps aci-previous-vlan, while consumers cannot be listed', () => {
    const fixture = Object.assign(createWebFixture().attachEpg('web', 102), { canListConsumers: false });
    assert.deepEqual(
      [fixture.reconcile(), fixture.reconcile(), getVlanHistory(fixture)[0]],
      [['update shop/web'], [], '101'],
    );
  });

  for (const [title, arrange, expectedPreviousVlans] of [
    ['a second change keeps the VLAN that the pods are on', (fixture) => fixture.attachEpg('web', 103), '101'],
    [
      'a second change with newer pods adds their VLAN',
      (fixture) => fixture.startWorkload('web', 'newer').attachEpg('web', 103),
      '101,102',
    ],
    [
      "a second change after a pod restart keeps only the new pods' VLAN",
      (fixture) => fixture.stopWorkload().startWorkload('web', 'n').attachEpg('web', 103),
      '102',
    ],
    [
      'a change back to the previous VLAN clears aci-previous-vlan',
      (fixture) => fixture.attachEpg('web', 101),
      undefined,
    ],
  ]) {
    it(title, () => assert.equal(getVlanHistory(arrange(createChangedVlanFixture()).sync())[0], expectedPreviousVlans));
  }

  it('is still reported during an unconfirmed removal, even by a daemon that has just started', () => {
    const fixture = createChangedVlanFixture().removeEpg('web').sync().sync();
    assert.deepEqual(fixture.problems, ['shop/web EpgNotFound', 'shop/web WorkloadsOnOldVlan']);
  });
});

describe('workloads on a VLAN that now belongs to another EPG', () => {
  for (const [title, arrange, isReported] of [
    ['after their NAD changed its VLAN', (fixture) => fixture.attachEpg('web', 102).addEpg('db', 101), true],
    ['when that EPG is not annotated', (fixture) => fixture.attachEpg('web', 102).attachEpg('db', 101), true],
    ['after their EPG was detached', (fixture) => fixture.detachEpg('web').addEpg('db', 101), true],
    ['after their EPG lost VLAN ownership', (fixture) => fixture.detachEpg('web').addEpg('db', 101), true],
    ['while the VLAN is free', (fixture) => fixture.detachEpg('web').addEpg('db', 102), false],
    [
      'once they have stopped',
      (fixture) => fixture.removeEpg('web').attachEpg('web', 102).addEpg('db', 101).stopWorkload(),
      false,
    ],
    [
      'on another AAEP, if their binding is missing',
      (fixture) => addAaepB(fixture.detachEpg('web').addEpg('db', 101, 'lab', ON_B)),
      true,
    ],
    [
      'on another AAEP otherwise',
      (fixture) => addAaepB(fixture.annotateEpg('web').addEpg('db', 101, 'lab', ON_B)),
      false,
    ],
  ]) {
    it(`are ${isReported ? '' : 'not '}reported ${title}`, () => {
      const message = arrange(createWebFixture().startWorkload('web')).sync().getProblemMessage('VlanReassigned');
      if (isReported)
        assert.match(message, /^VLAN 101 (?=.*EPG Prod\/shop\/web).*belongs to EPG Prod\/shop\/db.*Pod shop\/vm-1/);
      else assert.equal(message, undefined);
    });
  }
});
