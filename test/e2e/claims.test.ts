import assert from 'node:assert/strict';
import { join } from 'node:path';
import { toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { buildErrorResponse } from '../apic/fixture.ts';
import { RacksFixture } from '../racks/racks-fixture.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { AAEP, DB, parseNadConfig, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

const LEDGER = 'Fin/books/ledger';
const VPC = toPathDn([101, 102], 'a_vpc');
const FREQUENT_CHECKS = { daemon: { check_schedule: '* * * * * *' } };
const SERVER_ERROR = { status: 500, body: buildErrorResponse(500, 'internal error') };

const isFenced = (nad) => parseNadConfig(nad).bridge.startsWith('fenced by vmm-lite: ');
const waitForFence = (fixture: E2eFixture, isExpected = true) =>
  fixture.waitForNad(WEB, {}, (nad) => isFenced(nad) === isExpected, `to be ${isExpected ? '' : 'un'}fenced`);
const countRequests = (fixture: E2eFixture, pattern: RegExp) =>
  fixture.apic.requests.filter((line) => pattern.test(line)).length;

/** Node a is on `AAEP`, where WEB has VLAN 101 and a stopped VM. */
async function startWithVm(fixture: E2eFixture, launchOptions?) {
  const racks = await RacksFixture.open(fixture, 1);
  await racks.addNode('a', 0);
  fixture.fabric.addEpg(LEDGER);
  await fixture.startWithEpgs({ [WEB]: 101 }, launchOptions);
  await fixture.cluster.createVm(fixture.ns, 'web', fixture.getNad(WEB)!.metadata.name, 'VirtualMachine');
  return racks;
}

describe('claims other than the bindings of monitored AAEPs', () => {
  scenario('are not read for an uncontested NAD', async (fixture) => {
    await startWithVm(fixture, { daemon: { check_schedule: 'off' } });
    fixture.publishEpg(DB, 102);
    fixture.fabric.attach(AAEP, WEB, 103);
    await fixture.waitForVlan(WEB, 103);
    await fixture.waitForIdle();
    assert.deepEqual(
      [countRequests(fixture, /fvRsPathAtt|l3extRsPathL3OutAtt/), countRequests(fixture, /faultInst/)],
      [0, 1],
    );
  });

  scenario('keep a fence across a restart until they have been read', async (fixture) => {
    await startWithVm(fixture, FREQUENT_CHECKS);
    fixture.fabric.detach(AAEP, WEB);
    await fixture.waitForOutOfSync(WEB, 'AaepEpgDetached');
    fixture.fabric.addL3Out('Fin/wan', 101, VPC);
    await waitForFence(fixture);
    await fixture.restartDaemon(FREQUENT_CHECKS, () => {
      fixture.fabric.remove('uni/tn-Fin/out-wan');
      fixture.apic.fault = (url) => (url.includes('l3extRsPathL3OutAtt') ? SERVER_ERROR : undefined);
    });
    await fixture.waitForIdle();
    assert.ok(isFenced(fixture.getNad(WEB)));
    fixture.apic.fault = undefined;
    await waitForFence(fixture, false);
  });

  scenario('fence a bound NAD as soon as the check of its binding reads the fault', async (fixture) => {
    await startWithVm(fixture);
    fixture.fabric.addStaticPort(LEDGER, 102, VPC);
    fixture.fabric.raiseFault(WEB, 'encap-already-in-use', { leaf: 101, aaep: AAEP });
    fixture.fabric.attach(AAEP, WEB, 102);
    await waitForFence(fixture);
  });

  scenario('on an unmonitored AAEP exclude its node, create no NAD, and delete none if unreadable', async (fixture) => {
    const racks = await startWithVm(fixture);
    fixture.fabric.addAaep('Rack2');
    fixture.publishEpg(LEDGER, 101, { aaep: 'Rack2' });
    await racks.addNode('b', 1);
    await racks.waitForPlacement(WEB, ['a']);
    await fixture.restartDaemon(undefined, () => {
      fixture.apic.fault = (url) => (url.includes('attentp-Rack2') ? SERVER_ERROR : undefined);
    });
    await fixture.waitForIdle();
    await racks.waitForPlacement(WEB, ['a']);
    fixture.assertNeverDeleted(WEB);
    fixture.assertNeverCreated(LEDGER, { aaep: 'Rack2' });
  });

  scenario('are in the plan, also of an anonymized snapshot, and run --once applies it', async (fixture) => {
    await startWithVm(fixture);
    await fixture.daemon.stop();
    fixture.fabric.addStaticPort(LEDGER, 101, VPC);
    fixture.fabric.raiseFault(WEB, 'encap-already-in-use', { leaf: 102, aaep: AAEP });
    const snapshotFile = join(fixture.workspace.dir, 'snapshot.json.gz');
    await fixture.runCli(['snapshot', '--anonymize', '-o', snapshotFile]);
    const snapshotPlan = fixture.spawn(['plan', '-o', 'json', '--from', snapshotFile]);
    await snapshotPlan.exited;
    for (const { stdout, log } of [snapshotPlan, await fixture.runCli(['plan', '-o', 'json'])])
      assert.match(stdout, /"Fenced"/, log);
    const run = await fixture.runCli(['run', '--once']);
    assert.equal(run.exit, 0, run.log);
    await waitForFence(fixture);
  });

  scenario('fail plan and run --once if they cannot be read', async (fixture) => {
    await startWithVm(fixture);
    await fixture.daemon.stop();
    fixture.fabric.detach(AAEP, WEB);
    fixture.apic.fault = (url) => (url.includes('fvRsPathAtt') ? SERVER_ERROR : undefined);
    const [plan, run] = [await fixture.runCli(['plan']), await fixture.runCli(['run', '--once'])];
    assert.match(plan.log, /Fences and placement may differ/);
    assert.deepEqual([plan.exit, run.exit], [3, 3], run.log);
  });
});
