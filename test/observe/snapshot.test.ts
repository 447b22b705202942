import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { CommandSession } from '../../src/cli/session.ts';
import { AddressMap } from '../../src/commands/snapshot/anonymize/addresses.ts';
import { anonymizeSnapshot } from '../../src/commands/snapshot/anonymize/anonymize.ts';
import { rewriteSnapshot } from '../../src/commands/snapshot/rewrite.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { requireValue } from '../../src/observe/source.ts';
import { loadSnapshot, encodeSnapshot } from '../../src/observe/snapshot/file.ts';
import { isInSubnet } from '../../src/checks/endpoints.ts';
import { buildHashedNadName } from '../../src/model/nad.ts';
import { serializeOptionsRecord } from '../../src/model/options-record.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { getApicReads, loadDemoSnapshot, failReads, FORMAT_1_PATH, getStoredObjects } from '../fixtures/snapshots.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import { collectCommandResults } from './command-results.ts';

const LEDGER_QUERIES = { epgs: [], workloads: [{ by: 'vm' as const, value: 'ledger-1', namespace: 'billing' }] };

describe('a snapshot file', () => {
  let directory: string;
  before(() => (directory = mkdtempSync(join(tmpdir(), 'snapshot-'))));
  after(() => rmSync(directory, { recursive: true }));

  const matchUsageError = (pattern: RegExp) => (error: Error) =>
    error instanceof UsageError && pattern.test(error.message);
  const toGzippedJson = (value: unknown) => gzipSync(JSON.stringify(value));
  const validHeader = { format: 'vmm-lite-snapshot', version: 1 };
  const deeplyNestedJson = `{"format":"vmm-lite-snapshot","version":1,"apic":${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
  const cases: [string, () => Buffer | string, RegExp][] = [
    ['is truncated', () => readFileSync(FORMAT_1_PATH).subarray(0, 2000), /is truncated/],
    ['is empty', () => '', /is truncated/],
    ['is not gzipped', () => JSON.stringify(validHeader), /is not a vmm-lite snapshot/],
    ['was written by another program', () => toGzippedJson({ version: 1 }), /is not a vmm-lite snapshot/],
    [
      'has a newer format',
      () => toGzippedJson({ ...validHeader, version: 3 }),
      /has format 3.*Use a newer version of vmm-lite/,
    ],
    ['lacks a required field', () => toGzippedJson(validHeader), /is corrupt at takenAt/],
    [
      'is small but decompresses to millions of values',
      () => gzipSync(`{"format":"vmm-lite-snapshot","version":2,"cluster":[${'{},'.repeat(2e6)}{}]}`),
      /limit of 50 JSON values per compressed byte/,
    ],
    ['is nested too deeply', () => gzipSync(deeplyNestedJson), /limit of 100 levels of nesting/],
    [
      'decompresses to more than the size limit',
      () => Buffer.concat(Array(4096).fill(gzipSync(Buffer.alloc(2 ** 20)))),
      /limit of 160,000,000 bytes of JSON/,
    ],
  ];
  for (const [description, content, pattern] of cases) {
    it(`is rejected if it ${description}`, async () => {
      const file = join(directory, 'snapshot.json.gz');
      writeFileSync(file, content());
      await assert.rejects(loadSnapshot(file), matchUsageError(pattern));
    });
  }

  it('is rejected at the first of many validation errors', async () => {
    const file = join(directory, 'faults.json.gz');
    writeFileSync(file, toGzippedJson({ ...(await loadDemoSnapshot()), cluster: Array(100_000).fill({}) }));
    await assert.rejects(loadSnapshot(file), matchUsageError(/^\S+ is corrupt at cluster\.0\.api: .{1,80}$/));
  });

  it('of format 1 is saved in format 2, and still reports its missing data', async () => {
    const [original, file] = [await loadDemoSnapshot(), join(directory, 'again.json.gz')];
    writeFileSync(file, await encodeSnapshot(rewriteSnapshot(original)));
    const reloaded = await loadSnapshot(file);
    assert.deepEqual(
      await collectCommandResults(new CommandSession({}, reloaded), LEDGER_QUERIES),
      await collectCommandResults(new CommandSession({}, original), LEDGER_QUERIES),
    );
    const { portPolicies, nodes } = await observeParts(new CommandSession({}, reloaded), ['portPolicies', 'nodes']);
    assert.equal(portPolicies.state, 'absent');
    assert.equal(requireValue(nodes).get('worker-1')?.lacksLabels, true);
  });

  it('is named in the error if it cannot be read', () =>
    assert.rejects(loadSnapshot(join(directory, 'none')), matchUsageError(/Cannot read .*none: ENOENT/)));

  it('of format 1 still gives the expected results', async () => {
    const { plan, status, inventory, trace } = await collectCommandResults(
      new CommandSession({}, await loadDemoSnapshot()),
      LEDGER_QUERIES,
    );
    assert.ok(plan.problems?.some(({ reason }) => reason === 'AaepEpgAttachedWithOverlappingVlan'));
    assert.equal(status.nads?.length, 11);
    assert.equal(inventory.interfaces?.length, 16);
    const failed = trace[0].interfaces?.[0].checks.filter(({ result }) => result === 'fail');
    assert.deepEqual(
      failed?.map(({ reason }) => reason),
      ['DomainMissing'],
    );
  });

  it('fails only the checks that depend on a failed read', async () => {
    const snapshot = failReads(
      await loadDemoSnapshot(),
      { fault: 'error', message: 'APIC apic1: HTTP 500' },
      'faultInst',
    );
    const { plan, trace } = await collectCommandResults(new CommandSession({}, snapshot), LEDGER_QUERIES);
    assert.equal(plan.failure, undefined);
    const skipped = trace[0].interfaces?.[0].checks.filter(({ result }) => result === 'skip');
    assert.deepEqual(
      skipped?.map(({ check, detail }) => [check, detail]),
      [['faults', 'Not checked: APIC apic1: HTTP 500.']],
    );
  });
});

describe("a snapshot whose read of the controllers' health failed", () => {
  it('gives no plan, like a live APIC', async () => {
    const snapshot = failReads(await loadDemoSnapshot(), { fault: 'error', message: 'HTTP 500' }, 'infraWiNode');
    assert.equal(
      (await collectCommandResults(new CommandSession({}, snapshot), LEDGER_QUERIES)).plan.failure,
      'HTTP 500',
    );
  });
});

describe('a field that the catalog does not list', () => {
  const NADS = 'network-attachment-definitions';
  const buildIpam = (password: string, exclude: string[] = []) => ({
    ...{ type: 'whereabouts', range: '10.1.0.0/24', exclude, etcd_password: password },
  });

  /** Returns the demo snapshot with `ipam` configured, and with `applied` in each NAD's config and applied-options annotation. */
  async function buildSnapshotWithIpam(ipam: object, applied = ipam) {
    const snapshot = await loadDemoSnapshot();
    const options = { mtu: 1500, preserveDefaultVlan: false };
    Object.assign(snapshot.configuration.rules.network, { options: { ...options, ipam } });
    for (const { metadata, spec } of getStoredObjects(snapshot, NADS)) {
      const { disableContainerInterface, ...config } = JSON.parse(spec.config);
      spec.config = JSON.stringify({ ...config, ipam: applied });
      metadata.annotations['aci-applied-options'] = serializeOptionsRecord({ ...options, ipam: applied });
    }
    return snapshot;
  }
  const countUpdates = async (snapshot) =>
    (await collectCommandResults(new CommandSession({}, snapshot), LEDGER_QUERIES)).plan.counts?.update;
  const longExcludeList = Array.from({ length: 400 }, (_, index) => `10.1.${index >> 8}.${index & 255}/32`);

  for (const [description, exclude] of [
    ['an ipam', []],
    ['an ipam so long that its record is a digest', longExcludeList],
  ] as const) {
    it(`is redacted from ${description}, and plan still detects whether it has changed`, async () => {
      const [unchanged, changed] = [
        await buildSnapshotWithIpam(buildIpam('hunter2', [...exclude])),
        await buildSnapshotWithIpam(buildIpam('hunter3', [...exclude]), buildIpam('hunter2', [...exclude])),
      ];
      for (const transform of [(snapshot) => snapshot, rewriteSnapshot, anonymizeSnapshot])
        assert.deepEqual([await countUpdates(transform(unchanged)), await countUpdates(transform(changed))], [0, 11]);
      assert.match(JSON.stringify(changed), /hunter/);
      assert.doesNotMatch(
        JSON.stringify([rewriteSnapshot(changed), anonymizeSnapshot(changed)]),
        /hunter|etcd_password/,
      );
    });
  }

  it('is removed from anonymized owner references, unmanaged NADs, pod annotations and the monitor', async () => {
    const snapshot = await loadDemoSnapshot();
    const [pod] = getStoredObjects(snapshot, 'pods');
    pod.metadata.ownerReferences.push({ apiVersion: 'zq.example/v1', kind: 'ZqApp', name: 'zq' });
    pod.metadata.annotations['k8s.v1.cni.cncf.io/network-status'] = '[{"name":"a","cni-args":{"zq":"zq"}}]';
    const [metadata, nads] = [{ namespace: 'shop', name: 'foreign' }, getStoredObjects(snapshot, NADS)];
    nads.push({ metadata, spec: { config: '{"type":"zq-cni","zqKey":1}' } });
    nads.push({ metadata, spec: { config: '{"type":"ovn-k8s-cni-overlay","topology":"zq","zqKey":["zq"]}' } });
    getStoredObjects(snapshot, 'aaepmonitors')[0].spec.options = [{ epgs: ['*/*/*'], set: { zqKey: 'zq' }, zqRule: 1 }];
    assert.doesNotMatch(JSON.stringify(anonymizeSnapshot(snapshot)), /zq/i);
  });
});

describe('anonymization', () => {
  it("leaves none of the demo fabric's names and addresses", async () => {
    const originals =
      /Prod|Finance|ledger|billing|shop|worker-|solver|OCP_AAEP|br-vm|10\.140\.0\.1\/|5a:c3|127\.0\.0\.1/i;
    const snapshot = await loadDemoSnapshot();
    for (const original of originals.source.split('|'))
      assert.match(JSON.stringify(snapshot), new RegExp(original, 'i'));
    assert.doesNotMatch(JSON.stringify(anonymizeSnapshot(snapshot)), originals);
  });

  it('names a localnet after the same AAEP as before, even a numbered one', async () => {
    const snapshot = await loadDemoSnapshot();
    const [{ metadata, spec }] = getStoredObjects(snapshot, 'network-attachment-definitions');
    metadata.annotations['aci-network-aaep'] = 'OldRack#2';
    spec.config = JSON.stringify({ name: buildHashedNadName(metadata.annotations['epg-dn'], 'OldRack#2') });
    const [anonymized] = getStoredObjects(anonymizeSnapshot(snapshot), 'network-attachment-definitions');
    const { 'aci-network-aaep': aaep, 'epg-dn': epg } = anonymized.metadata.annotations;
    assert.match(aaep, /^aaep\d+#2$/);
    assert.equal(JSON.parse(anonymized.spec.config).name, buildHashedNadName(epg, aaep));
  });

  it('preserves the well-known names that checks depend on, and the bridge mapping that a localnet is named after', async () => {
    const snapshot = await loadDemoSnapshot();
    for (const { cls, attributes } of getApicReads(snapshot).flatMap(({ objects }) => objects))
      if (cls === 'fvRsBd') Object.assign(attributes, { tnFvBDName: 'default', stateQual: 'default-target' });
    const config = JSON.stringify({ type: 'ovn-k8s-cni-overlay', topology: 'localnet', name: 'physnet' });
    getStoredObjects(snapshot, 'network-attachment-definitions').push({
      metadata: { namespace: 'a', name: 'b' },
      spec: { config },
    });
    getStoredObjects(snapshot, 'nodenetworkstates')[0].status.currentState = {
      interfaces: [{ name: 'abc', type: 'ethernet', driver: 'veth' }],
      ovn: { 'bridge-mappings': [{ localnet: 'physnet', bridge: 'br-ex' }] },
    };
    const anonymized = anonymizeSnapshot(snapshot);
    const epgs = requireValue((await observeParts(new CommandSession({}, anonymized), ['epgs'])).epgs);
    assert.deepEqual([...new Set([...epgs.values()].map((facts) => facts.missingBridgeDomain))], [undefined]);
    const { interfaces, ovn } = getStoredObjects(anonymized, 'nodenetworkstates')[0].status.currentState;
    const { name } = JSON.parse(getStoredObjects(anonymized, 'network-attachment-definitions').at(-1).spec.config);
    assert.deepEqual([interfaces[0].driver, ovn['bridge-mappings'][0].localnet], ['veth', name]);
    assert.notEqual(name, 'physnet');
  });

  it('keeps an address inside or outside of a subnet, and link-local if it was', async () => {
    const addressParts = fc.tuple(
      fc.constantFrom('10.1.0.', '10.1.1.', '169.254.0.', '169.255.0.', 'fe80::', '2001:db8::'),
      fc.nat(99),
    );
    const address = addressParts.map((parts) => parts.join(''));
    await fc.assert(
      fc.property(address, address, fc.nat(32), (firstAddress, secondAddress, length) => {
        const map = new AddressMap();
        const replaced = map.replace(firstAddress)!;
        assert.equal(
          isInSubnet(replaced, map.replace(`${secondAddress}/${length}`)!),
          isInSubnet(firstAddress, `${secondAddress}/${length}`),
        );
        for (const range of ['169.254.0.0/16', 'fe80::/10'])
          assert.equal(isInSubnet(replaced, range), isInSubnet(firstAddress, range));
      }),
      { ...RUN_PARAMETERS, numRuns: 3 * RUN_PARAMETERS.numRuns },
    );
  });
});
