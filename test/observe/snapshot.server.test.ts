import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { CommandSession } from '../../src/cli/session.ts';
import { anonymizeSnapshot } from '../../src/commands/snapshot/anonymize/anonymize.ts';
import { Pseudonyms } from '../../src/commands/snapshot/anonymize/pseudonyms.ts';
import { captureSnapshot } from '../../src/commands/snapshot/capture.ts';
import { loadSnapshot, encodeSnapshot } from '../../src/observe/snapshot/file.ts';
import { listFailureMessages } from '../../src/observe/snapshot/format.ts';
import { DEFAULT_DOMAIN, toEpgDn, toPathDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { NETWORKS, VM_KINDS } from '../../src/sandbox/kube/cluster.ts';
import { buildMtvCrds, buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { addRunningVm } from '../../src/sandbox/kube/hosts.ts';
import { MONITOR, NAMESPACES, paths } from '../../src/sandbox/kube/paths.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import { AAEP, computeNadName } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { addCabledNode } from './racks.ts';
import { collectCommandResults, type CommandQueries, summarizeResults } from './command-results.ts';
import { openSession, runReconcileOnce, createTenantKubeconfig } from '../support/commands.ts';

// Every original name contains `zq`, which occurs in no pseudonym and in none of vmm-lite's own strings.
const EPGS = [
  'Zqprod/zqshop/zqweb',
  'Zqprod/zqshop/Zq_web',
  'Zqprod/zqshop/zqweb-2',
  'zqfin/zqpay/zqdb',
  'common/zqx/zqdns',
];
const [WEB] = EPGS;
const RACK = 'ZqRack';
const ORIGINAL_NAMES = /zq|OCP_AAEP|br-vm|vmmlite|127\.0\.0\.1|10\.77\.|2001:db8:77|5a:c3/i;

type Mutation = (fixture: E2eFixture, epg: string, pickOne: <T>(choices: T[]) => T, id: string) => unknown;

const patchMonitorSpec = (fixture: E2eFixture, fields: object) =>
  fixture.cluster.call('PATCH', MONITOR, { spec: fields });
const getNadName = (fixture: E2eFixture, epg: string) => fixture.getNad(epg)?.metadata.name ?? computeNadName(epg);

const MUTATIONS: Record<string, Mutation> = {
  attach: (fixture, epg, pickOne) =>
    fixture.fabric.attach(pickOne([AAEP, RACK]), epg, pickOne([101, 102, 103, 500, 4001, 'unknown']), {
      mode: pickOne(['regular', 'regular', 'untagged']),
    }),
  detach: (fixture, epg, pickOne) => fixture.fabric.detach(pickOne([AAEP, RACK]), epg),
  publish: (fixture, epg, pickOne) => fixture.publishEpg(epg, pickOne([101, 104, 105, 106])),
  delete: (fixture, epg) => fixture.fabric.deleteEpg(epg),
  annotate: (fixture, epg, pickOne) => {
    fixture.fabric.addEpg(epg);
    const value = pickOne([
      fixture.ns,
      ` ${fixture.ns.toUpperCase()}; ${fixture.reserveNamespaceName('zqteam')}`,
      'zqnowhere',
      'zq_bad',
      'Zq Name',
      'ZqName',
    ]);
    fixture.fabric.annotate(epg, pickOne(['cno-namespace', 'cno-nad']), value);
  },
  misspell: (fixture, epg, pickOne) => {
    fixture.fabric.addEpg(epg, { [pickOne(['CNO-namespace', 'zqother-namespace', 'zqowner'])]: fixture.ns });
    fixture.fabric.unannotate(epg, 'cno-namespace');
  },
  removeEpg: (fixture, epg, pickOne) =>
    (fixture.fabric.hidden = pickOne([[], [toEpgDn(epg)], [`uni/infra/attentp-${RACK}`], [DEFAULT_DOMAIN]])),
  breakFabric: (fixture, epg, pickOne) => {
    fixture.fabric.addEpg(epg);
    pickOne([
      () => fixture.fabric.unlinkEpg(epg, DEFAULT_DOMAIN),
      () => fixture.fabric.setEpg(epg, { shutdown: 'yes', descr: 'zq notes' }),
      () =>
        fixture.fabric.raiseFault(
          epg,
          pickOne(['invalid-vlan', 'encap-already-in-use']),
          pickOne([{}, {}, { port: 'zqnode_vpc' }]),
        ),
      () => fixture.fabric.setEpg(epg, { pcEnfPref: 'enforced' }),
      () => fixture.fabric.useBridgeDomain(epg, 'zqgone'),
      () => fixture.fabric.addEpgSubnet(epg, pickOne(['10.77.1.1/24', '2001:db8:77::1/64'])),
    ])();
  },
  rules: (fixture, _, pickOne) =>
    patchMonitorSpec(fixture, {
      aaeps: pickOne([[AAEP], [AAEP, RACK], [AAEP, RACK], [RACK]]),
      nodes: pickOne([null, [{ aaep: RACK, nodeSelector: { matchLabels: { zqzone: 'zqeast' } } }]]),
      naming: pickOne([null, 'readable']),
      options: pickOne([null, [{ epgs: ['Zq*/*/*web'], set: { mtu: 9100 } }]]),
      allow: pickOne([
        null,
        [{ epgs: ['Zqprod/*/zqw*', 'common/zqx/zqdns'], namespaces: ['zqv*'] }],
        [{ epgs: ['*/*/*'], namespaceSelector: { matchLabels: { zqlabel: pickOne(['zqvalue', 'zqelse']) } } }],
      ]),
    }),
  runVm: async (fixture, epg, pickOne, id) => {
    const mac = `02:5a:c3:00:0a:${id.padStart(2, '0').slice(-2)}`;
    const addresses = [pickOne(['10.77.1.9', '10.77.2.9', '2001:db8:77::9', '169.254.3.3'])];
    const node = pickOne(['zqnode-a', 'zqnode-b']);
    await addRunningVm(fixture.cluster, {
      namespace: fixture.ns,
      name: `zqvm${id}`,
      nad: getNadName(fixture, epg),
      node,
      mac,
      addresses,
    });
    fixture.fabric.addEpg(epg);
    fixture.fabric.learnEndpoint(epg, mac, {
      vlan: pickOne([101, 102]),
      ips: addresses,
      paths: [toPathDn([101, 102], `${node}_vpc`)],
    });
  },
  use: (fixture, epg, pickOne, id) =>
    pickOne([
      () => fixture.cluster.createVm(fixture.ns, `zqvm${id}`, getNadName(fixture, epg), pickOne(VM_KINDS)),
      () =>
        fixture.cluster.createPod(fixture.ns, `zqpod${id}`, {
          [NETWORKS]: `${fixture.ns}/${getNadName(fixture, epg)}@zqlink`,
        }),
      () =>
        fixture.cluster.createWorkload(
          fixture.ns,
          `zqapp${id}`,
          pickOne(['Deployment', 'CronJob', 'Job'] as const),
          getNadName(fixture, epg),
        ),
      () =>
        fixture.cluster.createPlan(fixture.ns, `zqplan${id}`, {
          namespace: fixture.ns,
          name: getNadName(fixture, epg),
        }),
    ])(),
  controllers: (fixture, _, pickOne) => fixture.fabric.setControllersDown(pickOne([[], [3]])),
  sync: (fixture) => fixture.runCli(['run', '--once']),
};

const mutationArbitrary = fc.record({
  name: fc.constantFrom(...Object.keys(MUTATIONS)),
  epg: fc.constantFrom(...EPGS),
  choices: fc.array(fc.nat(59), { minLength: 5, maxLength: 5 }),
});

async function setUpFixture(fixture: E2eFixture) {
  fixture.ns = await fixture.createNamespace('zqvms');
  await fixture.createNamespace('zqteam');
  await fixture.cluster.call('PATCH', `${NAMESPACES}/${fixture.ns}`, { metadata: { labels: { zqlabel: 'zqvalue' } } });
  await fixture.installCrds(buildNodeNetworkStateCrd(), ...buildMtvCrds());
  fixture.fabric.addAaep(RACK);
  await addCabledNode(fixture, 'zqnode-a', AAEP, 1);
  await addCabledNode(fixture, 'zqnode-b', RACK, 2, { trunk: [100, 101] }, { zqzone: 'zqeast' });
  fixture.fabric.addDomain(DEFAULT_DOMAIN, fixture.fabric.addPool('zqpool', [[100, 199]]));
  EPGS.forEach((epg, index) => fixture.publishEpg(epg, 101 + index));
  await fixture.cluster.setMonitoredAaeps(AAEP);
  await runReconcileOnce(fixture);
}

async function buildQueries(fixture: E2eFixture): Promise<CommandQueries> {
  const vms = await fixture.cluster.list(paths.VirtualMachine(fixture.ns));
  const vmQueries = vms
    .slice(-3)
    .map(({ metadata }) => ({ by: 'vm' as const, value: metadata.name, namespace: fixture.ns }));
  return {
    epgs: [...EPGS, 'Zqprod/zqshop/zqwbe'].map(toEpgDn),
    workloads: [...vmQueries, { by: 'ip', value: '10.77.1.9' }],
  };
}

/** Takes a snapshot, and compares the command results for it and for its anonymized copy with those for the live system. */
async function assertSnapshotMatchesLive(fixture: E2eFixture, liveSession: CommandSession) {
  const queries = await buildQueries(fixture);
  const snapshot = await loadSnapshot(
    fixture.workspace.write('snapshot.json.gz', (await encodeSnapshot(await captureSnapshot(liveSession))) as never),
  );
  const expected = await collectCommandResults(liveSession, queries);
  assert.deepEqual(await collectCommandResults(new CommandSession({}, snapshot), queries), expected);

  const names = new Pseudonyms();
  const anonymized = anonymizeSnapshot(snapshot, names);
  assert.doesNotMatch(JSON.stringify(anonymized), ORIGINAL_NAMES);
  const anonymizedResults = await collectCommandResults(new CommandSession({}, anonymized), {
    epgs: queries.epgs.map((dn) => names.mapEpg(dn)),
    workloads: queries.workloads.map(({ by, value, namespace }) => ({
      by,
      value: by === 'ip' ? names.mapAddress(value) : names.mapWorkload(value),
      namespace: namespace && names.mapNamespace(namespace),
    })),
  });
  assert.deepEqual(
    summarizeResults(anonymizedResults),
    summarizeResults(expected, (dn) => names.mapEpg(dn)),
  );
  return { snapshot, expected };
}

describe('a snapshot', () => {
  scenario(
    'gives the same results as the live system after random mutations, and so does its anonymized copy',
    async (fixture) => {
      await setUpFixture(fixture);
      let id = 0;
      // The mutations accumulate, so a failing case is not shrunk. Replay it with its seed.
      const property = fc.property(fc.array(mutationArbitrary, { minLength: 8, maxLength: 8 }), async (mutations) => {
        for (const { name, epg, choices } of mutations) {
          const remainingChoices = [...choices];
          await MUTATIONS[name](
            fixture,
            epg,
            (candidates) => candidates[(remainingChoices.pop() ?? 0) % candidates.length],
            String(++id),
          );
        }
        const { snapshot } = await assertSnapshotMatchesLive(fixture, openSession(fixture));
        assert.match(JSON.stringify(snapshot), ORIGINAL_NAMES);
      });
      await fc.assert(property, {
        ...RUN_PARAMETERS,
        numRuns: Number(process.env.SNAPSHOT_RUNS ?? 8),
        endOnFailure: true,
      });
    },
  );

  scenario('records failed reads, and replays their errors', async (fixture) => {
    await setUpFixture(fixture);
    await fixture.site.stop();
    const { snapshot, expected } = await assertSnapshotMatchesLive(fixture, openSession(fixture));
    assert.match(listFailureMessages(snapshot).join(), /ECONNREFUSED/);
    assert.equal(expected.plan.exit, 3);
    assert.equal(expected.status.nads?.length, EPGS.length);
  });

  scenario(
    'can be anonymized by a second command, and both files give the same report as the live system',
    async (fixture) => {
      await setUpFixture(fixture);
      await fixture.runCli(['snapshot', '-o', 'all.json.gz']);
      const anonymized = await fixture.runCli([
        'snapshot',
        '--from',
        'all.json.gz',
        '--anonymize',
        '-o',
        'sent.json.gz',
      ]);
      assert.equal(anonymized.stderr, 'Wrote sent.json.gz.\n');
      const pages = [];
      for (const from of [[], ['--from', 'all.json.gz'], ['--from', 'sent.json.gz']]) {
        const reportRun = await fixture.runCli(['report', '-o', '-', ...from]);
        assert.equal(reportRun.exit, 0, reportRun.log);
        pages.push(reportRun.stdout.replace(/\d{4}-\d\d-\d\d \d\d:\d\d UTC/g, 'TIME'));
      }
      assert.ok(pages[0].includes(computeNadName(WEB)) && pages[2].includes('epg001'));
      assert.equal(pages[1], pages[0]);
      assert.doesNotMatch(pages[2].split('<body>')[1], ORIGINAL_NAMES);
    },
  );

  scenario('contains one namespace for a user who can read only that namespace', async (fixture) => {
    await setUpFixture(fixture);
    const kubeconfig = await createTenantKubeconfig(fixture);
    const file = fixture.workspace.path('own.json.gz');
    const snapshotRun = fixture.spawn(['snapshot', '-n', fixture.ns, '-o', file, '--kubeconfig', kubeconfig]);
    assert.equal(await snapshotRun.exited, 0, snapshotRun.log);
    assert.match(snapshotRun.stderr, /Recorded as failed: You may not read the ConfigMap/);
    const status = fixture.spawn(['status', '-n', fixture.ns, '-o', 'json', '--from', file], {
      env: { KUBECONFIG: '/nowhere' },
    });
    assert.equal(await status.exited, 0, status.log);
    assert.equal(JSON.parse(status.stdout).nads.length, EPGS.length);
  });

  scenario('contains no secrets, and no third-party annotations or endpoints', async (fixture) => {
    await setUpFixture(fixture);
    const metadata = { annotations: { 'example.com/note': 'hush-1' } };
    await fixture.cluster.call('PATCH', fixture.getNadPath(WEB), { metadata });
    await fixture.cluster.call('PATCH', MONITOR, { metadata });
    await fixture.cluster.createPod(fixture.ns, 'app', { ...metadata.annotations, [NETWORKS]: computeNadName(WEB) });
    await fixture.cluster.createNad(
      { namespace: fixture.ns, name: 'calico' },
      '{"type":"calico","policy":{"k8s_auth_token":"hush-2"}}',
    );
    fixture.fabric.annotate(WEB, 'hush-3', 'hush-4');
    fixture.fabric.annotate(WEB, 'other-namespace', 'hush-5');
    fixture.fabric.setEpg(WEB, { annotation: 'orchestrator:hush-6' });
    fixture.fabric.learnEndpoint(WEB, '00:50:56:00:00:01', { vlan: 101 });
    for (const login of ['key', 'password'] as const) {
      const snapshotRun = await fixture.runCli(['snapshot', '-o', 'all.json.gz'], { login });
      assert.equal(snapshotRun.exit, 0, snapshotRun.log);
      const text = gunzipSync(readFileSync(fixture.workspace.path('all.json.gz'))).toString();
      for (const expectedText of ['calico', 'other-namespace', computeNadName(WEB), '6.0(8e)'])
        assert.ok(text.includes(expectedText), expectedText);
      assert.doesNotMatch(text, /hush|00:50:56|BEGIN|p@ss|APIC-cookie|token/i);
    }
  });
});
