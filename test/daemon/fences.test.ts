import assert from 'node:assert/strict';
import { isFenced } from '../../src/model/fence.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { getNadKey, POLL_INTERVAL_MS, useSimulation } from './simulation.ts';

const [FIN, RACK] = ['Fin/app/db', 'Rack2'];

describe('a fence, while the AAEP of its NAD is not visible,', () => {
  const fixture = useSimulation();

  /** Applies `changes` in order, and returns whether the NAD is fenced after each one. */
  async function applyChanges(...changes) {
    const { sim } = fixture;
    sim.fabric.addAaep(RACK);
    sim.fabric.addEpg(FIN);
    sim.setMonitor({ aaeps: [AAEP, RACK] });
    await fixture.publishAndStart({ [WEB]: 101 });
    sim.cluster.addPod('vm', getNadKey(WEB));
    const fenceStates = [];
    for (const change of changes) {
      change(sim.fabric);
      await fixture.tick(2 * POLL_INTERVAL_MS);
      fenceStates.push(isFenced(sim.getNad(WEB)));
    }
    return fenceStates;
  }
  const deleteAaep = (fabric) => fabric.deleteAaep(AAEP);
  const attachOtherEpg = (fabric) => fabric.attach(RACK, FIN, 101);
  const detachOtherEpg = (fabric) => fabric.detach(RACK, FIN);

  it('is lifted only once that AAEP is visible again, since it may have another owner of the VLAN', async () => {
    const addAaep = (fabric) => fabric.addAaep(AAEP);
    assert.deepEqual(await applyChanges(deleteAaep, attachOtherEpg, detachOtherEpg, addAaep), [
      false,
      true,
      true,
      false,
    ]);
  });

  it('stays if the other EPG was on the AAEP that is not visible, also after a restart', async () => {
    const moveVlan = (fabric) => (fabric.detach(AAEP, WEB), fabric.attach(AAEP, FIN, 101));
    assert.deepEqual(
      await applyChanges(moveVlan, deleteAaep, attachOtherEpg, detachOtherEpg, () => fixture.sim.start()),
      Array(5).fill(true),
    );
  });
});
