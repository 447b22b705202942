import assert from 'node:assert/strict';
import { explainSubject } from '../../src/commands/explain/explain.ts';
import { findPruneCandidates } from '../../src/commands/prune/prune.ts';
import { readStatus } from '../../src/commands/status/status.ts';
import { createPlacement } from '../../src/model/placement.ts';
import { loadDemoSnapshot, failReads } from '../fixtures/snapshots.ts';
import { failClusterReads, findObjectByName, NADS, replaceEpg, createSnapshotSession } from './report-fixtures.ts';

const WEB = { kind: 'epg', dn: 'uni/tn-Prod/ap-shop/epg-web' } as const;
const [DENIED, FAILED] = [403, 500].map((status) => ({ status, message: `HTTP ${status}` }));
const CONSUMER_RESOURCES = [
  'pods',
  'virtualmachines',
  'virtualmachineinstances',
  'virtualmachinepools',
  'statefulsets',
  'cronjobs',
  'plans',
  'networkmaps',
];

const createFailingSession = async (plural, failure) =>
  createSnapshotSession(failClusterReads(replaceEpg(await loadDemoSnapshot()), failure, plural));
const findNadStatus = ({ nads }, namePart) => nads.find(({ name }) => name.includes(namePart));

describe('status, explain and prune', () => {
  it('show isolation and placement, and report neither as a difference from the configuration', async () => {
    const snapshot = await loadDemoSnapshot();
    const { resource, record } = createPlacement(['OCP_AAEP']);
    const [web, db] = ['shop-web', 'shop-db'].map((namePart) => findObjectByName(snapshot, NADS, namePart));
    for (const { spec } of [web, db]) spec.config = spec.config.replace('{', '{"portIsolation":true,');
    const annotations = {
      'aci-isolated': 'unset',
      'aci-placement': record,
      'k8s.v1.cni.cncf.io/resourceName': resource,
    };
    Object.assign(web.metadata.annotations, annotations);
    const status = await readStatus(createSnapshotSession(snapshot));
    const pickTraits = ({ isolated, placedOn, differences }) => [isolated, placedOn, differences.map(({ key }) => key)];
    assert.deepEqual(pickTraits(findNadStatus(status, 'shop-web')), [true, ['OCP_AAEP'], []]);
    assert.deepEqual(pickTraits(findNadStatus(status, 'shop-db')), [undefined, undefined, ['portIsolation']]);
    const details = (await explainSubject(createSnapshotSession(snapshot), WEB)).checks
      .map(({ detail }) => detail)
      .join();
    assert.match(details, /Its EPG is isolated.*excluded from the nodes of every monitored AAEP but OCP_AAEP/);
  });

  it('report no consumers only if every workload kind could be listed', async () => {
    const source = createSnapshotSession(replaceEpg(await loadDemoSnapshot()));
    assert.deepEqual(findNadStatus(await readStatus(source), 'backup').users, []);
    assert.deepEqual(
      (await findPruneCandidates(source)).candidates.map(({ nad }) => nad.name),
      ['old'],
    );
    for (const plural of CONSUMER_RESOURCES) {
      const { users, mayHaveMoreUsers } = findNadStatus(
        await readStatus(await createFailingSession(plural, DENIED)),
        'backup',
      );
      assert.deepEqual([users, mayHaveMoreUsers], [undefined, true], plural);
      await assert.rejects(readStatus(await createFailingSession(plural, FAILED)), /HTTP 500/, plural);
      for (const failure of [DENIED, FAILED]) {
        await assert.rejects(
          findPruneCandidates(await createFailingSession(plural, failure)),
          new RegExp(failure.message),
          plural,
        );
        const { checks } = await explainSubject(await createFailingSession(plural, failure), WEB);
        assert.match(checks.find(({ check }) => check === 'NAD').detail, /Its workloads cannot be listed/, plural);
      }
    }
  });

  it('fail if the NADs cannot be read, and all but status fail if the monitor cannot be read', async () => {
    for (const failure of [DENIED, FAILED]) {
      await assert.rejects(readStatus(await createFailingSession(NADS, failure)), new RegExp(failure.message));
      for (const plural of [NADS, 'aaepmonitors', 'namespaces']) {
        await assert.rejects(
          explainSubject(await createFailingSession(plural, failure), WEB),
          new RegExp(failure.message),
          plural,
        );
        await assert.rejects(
          findPruneCandidates(await createFailingSession(plural, failure)),
          new RegExp(failure.message),
          plural,
        );
      }
    }
    const { monitor, notes } = await readStatus(await createFailingSession('aaepmonitors', DENIED));
    assert.deepEqual(
      [monitor, notes[0]],
      [undefined, 'The monitor is omitted: you lack the RBAC permission to read it.'],
    );
    await assert.rejects(readStatus(await createFailingSession('aaepmonitors', FAILED)), /HTTP 500/);
  });

  it("explain skips a fabric check whose read fails, and fails if the EPG's binding cannot be read", async () => {
    for (const fault of ['denied', 'unreachable'] as const) {
      const explainWithFailedRead = async (cls) =>
        explainSubject(
          createSnapshotSession(failReads(await loadDemoSnapshot(), { fault, message: 'APIC: no' }, cls)),
          WEB,
        );
      for (const cls of ['infraRsFuncToEpg', 'tagAnnotation', 'fvAEPg'])
        await assert.rejects(explainWithFailedRead(cls), /APIC: no/, cls);
      for (const [cls, name] of [
        ['fvnsEncapBlk', 'domain'],
        ['faultInst', 'faults'],
      ]) {
        const { result, detail } = (await explainWithFailedRead(cls)).checks.find(({ check }) => check === name);
        assert.match(`${result} ${detail}`, /^skip Not checked: .*APIC: no/);
      }
    }
  });
});
