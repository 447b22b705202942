import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { KEY } from '../../src/model/nad.ts';
import { NODES_PATH, type RawNode } from '../racks/racks-fixture.ts';
import {
  AAEP,
  getAnnotations,
  parseNadConfig,
  getNadKey,
  LOCALNET,
  computeNadName,
  getStaleSince,
} from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import * as histories from './released/histories.ts';

const readRecording = (name: string) => readFileSync(new URL(`released/${name}.json`, import.meta.url), 'utf8');

/** Restores the state that the released version recorded for `historyName`, starts this version, and asserts that no NAD data is lost. */
async function assertLosslessUpgrade(fixture: E2eFixture, historyName, launchOptions, nodes = []) {
  for (const { apply } of histories.HISTORIES[historyName]) await apply(fixture);
  for (const node of nodes) await fixture.cluster.call('PATCH', `${NODES_PATH}/${node.metadata.name}/status`, node);
  const text = readRecording(historyName)
    .replaceAll(histories.NAMESPACE, fixture.ns)
    .replace(/\d{4}-\d\d-\d\dT[\d:]{8}/g, new Date().toISOString().slice(0, 19));
  const stored = await Promise.all(
    JSON.parse(text).map(({ metadata, spec }) =>
      fixture.cluster.createNad({ ...metadata, namespace: fixture.ns }, spec.config),
    ),
  );
  fixture.startDaemon(launchOptions);
  await fixture.waitForIdle();
  for (const original of stored) {
    const { metadata, spec } =
      fixture.mirror.current.get(getNadKey(original)) ?? assert.fail(`${getNadKey(original)} was deleted`);
    assert.deepEqual(
      [metadata.uid, metadata.labels, spec, metadata.annotations],
      [
        original.metadata.uid,
        original.metadata.labels,
        original.spec,
        { ...metadata.annotations, ...getAnnotations(original) },
      ],
    );
  }
  return stored;
}

describe('NADs as commit bf5a0bf stored them', () => {
  scenario(
    'lose no data, whether in sync, tuned, in use, unconfirmed, deferred by the circuit breaker, on a new VLAN or in conflict',
    async (fixture) => {
      await assertLosslessUpgrade(fixture, 'bridge');
      await fixture.waitForProblem(histories.OLD_VLAN, 'WorkloadsOnOldVlan');
      assert.equal(getAnnotations(fixture.getNad(histories.LOST_VLAN))['aci-lost-rank'], 'true');

      const [[unrepaired], ...repaired] = histories.MASS_DETACHED;
      const options = fixture.workspace.write('options.yaml', 'mtu: 9000');
      await fixture.restartDaemon({ vmm_lite_config: { bridge_nad_config_file: options } }, async () => {
        for (const [epg, vlan] of repaired) fixture.fabric.attach(histories.RACK.aaep, epg, vlan);
        for (const podName of ['held', 'moved']) await fixture.deletePod(podName);
        fixture.fabric.hidden = [];
      });
      await fixture.waitForDeletion(histories.IN_USE);
      await fixture.waitForInSync(histories.UNCONFIRMED);
      await fixture.waitForNad(histories.OLD_VLAN, {}, (nad) => !getAnnotations(nad)['aci-previous-vlan']);
      await fixture.waitForOutOfSync(histories.LOST_VLAN, 'AaepEpgAttachedWithOverlappingVlan');
      await fixture.waitForIdle();
      assert.deepEqual(
        [
          parseNadConfig(await fixture.waitForInSync(histories.IN_SYNC)).mtu,
          parseNadConfig(fixture.getNad(histories.TUNED)).mtu,
        ],
        [9000, 1400],
      );
      assert.ok(
        getStaleSince(fixture.getNad(unrepaired, histories.RACK)),
        'the circuit breaker no longer defers the deletion',
      );
    },
  );

  scenario('lose no data on a localnet, and updates that wait for consumers stay deferred', async (fixture) => {
    await assertLosslessUpgrade(fixture, 'localnet', { vmm_lite_config: LOCALNET });
    for (const epg of [histories.WAITING, histories.OLD_KIND]) await fixture.waitForProblem(epg, 'UpdateWaitsForUsers');
    for (const podName of ['waiting', 'bridged']) await fixture.deletePod(podName);
    await fixture.waitForVlan(histories.WAITING, 202);
    await fixture.waitForNad(histories.OLD_KIND, {}, (nad) => parseNadConfig(nad).topology === 'localnet');
    fixture.fabric.attach(AAEP, histories.IN_SYNC, 201);
    await fixture.waitForVlan(histories.IN_SYNC, 201);
  });
});

describe('NADs as commit 2268e8a stored them, after they were rebound to another AAEP', () => {
  const numbered = { aaep: `${AAEP}#2` };

  scenario('keep their names and VLANs, and apply options whose annotation exceeds 4 KB', async (fixture) => {
    await assertLosslessUpgrade(fixture, 'passed-bridge');
    fixture.fabric.attach(AAEP, histories.NUMBERED, 203);
    await fixture.waitForVlan(histories.NUMBERED, 203, numbered);
    assert.equal(parseNadConfig(fixture.getNad(histories.NUMBERED)).vlan, 101);
    await histories.patchMonitorSpec(fixture, { options: histories.buildRouteOptions(201) });
    await fixture.waitForNad(histories.ROUTED, {}, (nad) => parseNadConfig(nad).ipam.routes.length === 201);
  });

  scenario('keep the names of their localnets', async (fixture) => {
    await assertLosslessUpgrade(fixture, 'passed-localnet', { vmm_lite_config: LOCALNET });
    fixture.fabric.attach(AAEP, histories.READABLE, 204);
    assert.equal(
      parseNadConfig(await fixture.waitForVlan(histories.READABLE, 204)).name,
      computeNadName(histories.READABLE, numbered.aaep),
    );
  });
});

describe('NADs and nodes as commit 9a541a1 stored them, with no VLAN conflict', () => {
  for (const [historyName, [{ launch }]] of Object.entries(histories.RACK_HISTORIES))
    scenario(`keep their configs and resources in ${historyName}`, async (fixture) => {
      const nodes = JSON.parse(readRecording(`${historyName}.nodes`));
      const stored = await assertLosslessUpgrade(fixture, historyName, launch, nodes);
      assert.ok(stored.some((nad) => getAnnotations(nad)[KEY.resourceName]));
      // The generation and the timestamp also reveal a change that was reverted.
      const describeNad = (nad) => [
        nad.metadata.generation,
        getAnnotations(nad)[KEY.resourceName],
        getAnnotations(nad)[KEY.placementChangedAt],
      ];
      for (const nad of stored)
        assert.deepEqual(describeNad(fixture.mirror.current.get(getNadKey(nad))), describeNad(nad), getNadKey(nad));
      const getCapacity = ({ status }) => status.capacity;
      assert.deepEqual((await fixture.cluster.list<RawNode>(NODES_PATH)).map(getCapacity), nodes.map(getCapacity));
    });
});
