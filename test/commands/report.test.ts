import assert from 'node:assert/strict';
import { MAX_INTERFACES } from '../../src/commands/report/report.ts';
import { HOPS } from '../../src/commands/report/view.ts';
import { getApicReads, loadDemoSnapshot, failReads, getStoredObjects } from '../fixtures/snapshots.ts';
import {
  addPod,
  dropFromApic,
  failClusterReads,
  findObjectByName,
  NADS,
  renderSnapshotPage,
  replaceEpg,
  buildSnapshotReport,
  loadSnapshotWithVlanUses,
} from './report-fixtures.ts';

const listIssueTitles = ({ issues }) => issues.map(({ state, title }) => `${state}: ${title}`);
const findNetworkRow = ({ networks }, label) => networks.find((network) => network.label === label);
const listFailingHops = (path) => HOPS.filter((hop) => path.hops[hop] === 'fail');
const createRange = (count) => Array.from({ length: count }, (_, index) => index);

describe('the report', () => {
  it('lists each fault once, most severe first, with the responsible team', async () => {
    const { issues } = await buildSnapshotReport(await loadDemoSnapshot());
    assert.deepEqual(
      issues.map(({ state, cases, remediations }) => [
        state,
        ...cases.map((issueCase) => issueCase.subject?.label),
        remediations[0].team,
      ]),
      [
        ['fail', 'Finance/billing/ledger', 'network'],
        ['fail', 'lab/solver-2', 'platform'],
        ['fail', 'Research/lab/sandbox', 'network'],
        ['warn', 'shop/catalog', 'owner'],
        // The snapshot is too old to include the nodes' cabling.
        ['skip', undefined, 'platform'],
      ],
    );
  });

  it('marks the hop that fails, for an EPG and for each of its VMs', async () => {
    const view = await buildSnapshotReport(await loadDemoSnapshot());
    assert.deepEqual(listFailingHops(findNetworkRow(view, 'Finance/billing/ledger').path), ['binding']);
    assert.deepEqual(
      findNetworkRow(view, 'Research/lab/compute').workloads.map(({ path }) => listFailingHops(path)),
      [['node'], []],
    );
    assert.equal(findNetworkRow(view, 'Prod/legacy/print').state, 'unused');
  });

  it("classifies an AAEP's VLANs by use, and counts those of unmanaged NADs and static ports as used", async () => {
    const snapshot = await loadSnapshotWithVlanUses(107);
    const buildUnmanagedNad = (name, bridge, vlan) => ({
      metadata: { namespace: 'lab', name },
      spec: { config: JSON.stringify({ type: 'bridge', bridge, vlan }) },
    });
    getStoredObjects(snapshot, NADS).push(
      buildUnmanagedNad('ours', 'br-vm', 105),
      buildUnmanagedNad('theirs', 'br-other', 106),
    );
    const binding = getApicReads(snapshot)
      .flatMap(({ objects }) => objects)
      .find(({ attributes }) => attributes.encap === 'vlan-121');
    binding.attributes.state = 'missing-target';
    const [{ pool, free, cells }] = (await buildSnapshotReport(snapshot)).aaeps;
    assert.deepEqual([pool.length, free.slice(0, 2)], [200, [100, 106]]);
    const specialCells = cells.filter(({ use }) => use !== 'used').map(({ vlan, use }) => `${vlan} ${use}`);
    assert.deepEqual(specialCells, ['105 held', '107 held', '120 other', '121 held', '211 conflict']);
  });

  it('reports no problem for a stopped VM, unless its NAD is missing', async () => {
    const snapshot = await loadDemoSnapshot();
    for (const plural of ['virtualmachineinstances', 'pods']) getStoredObjects(snapshot, plural).length = 0;
    findObjectByName(snapshot, 'virtualmachines', 'payroll').spec.template.spec.networks[0].multus.networkName = 'gone';
    const view = await buildSnapshotReport(snapshot);
    const { state, workloads } = findNetworkRow(view, 'Prod/shop/web');
    assert.deepEqual([state, workloads.map((workload) => workload.state)], ['pass', ['unused', 'unused', 'unused']]);
    const [{ subject, detail }] = view.issues.find(({ reason }) => reason === 'NadMissing').cases;
    assert.match(`${subject.label} ${detail}`, /^payroll\/payroll .*payroll\/gone/);
  });

  it('reports a NAD that the daemon has not created yet', async () => {
    const snapshot = await loadDemoSnapshot();
    const nads = getStoredObjects(snapshot, NADS);
    nads.splice(nads.indexOf(findObjectByName(snapshot, NADS, 'backup')), 1);
    assert.equal(
      findNetworkRow(await buildSnapshotReport(snapshot), 'common/services/backup').path.diagnostics[0].title,
      'A NAD has not been created yet',
    );
  });

  it('reports a replaced EPG once, with a patch that moves each VM', async () => {
    const view = await buildSnapshotReport(replaceEpg(await loadDemoSnapshot()));
    const issues = view.issues.filter(
      ({ reason, cases }) => reason && cases.some(({ subject }) => /old|orders-db/.test(subject.label)),
    );
    assert.deepEqual(
      issues.map(({ reason, cases }) => [reason, cases.length]),
      [
        ['VlanReassigned', 1],
        ['AaepEpgDetached', 1],
      ],
    );
    assert.match(issues[1].cases[0].detail, /EPG Prod\/shop\/db has replaced it/);
    const commands = findNetworkRow(view, 'Prod/shop/old').workloads[0].path.diagnostics.flatMap(({ remediations }) =>
      remediations.map((remediation) => remediation.command),
    );
    assert.match(commands.join(), /kubectl patch virtualmachine orders-db -n shop/);
  });

  it('reports a NAD that the daemon has not fenced yet', async () => {
    const snapshot = replaceEpg(await loadDemoSnapshot());
    const { spec, metadata } = findObjectByName(snapshot, NADS, 'old');
    spec.config = spec.config.replace('"vlan":103', '"vlan":145');
    metadata.annotations.vlan = '145';
    assert.ok(listIssueTitles(await buildSnapshotReport(snapshot)).includes('fail: A NAD has not been fenced yet'));
  });

  it('marks a fenced NAD as fenced, and lists it first', async () => {
    const snapshot = replaceEpg(await loadDemoSnapshot());
    const { spec } = findObjectByName(snapshot, NADS, 'old');
    spec.config = spec.config.replace('br-vm', 'fenced by vmm-lite: VLAN 103 now belongs to another EPG');
    const view = await buildSnapshotReport(snapshot);
    assert.deepEqual(
      [view.issues[0].reason, findNetworkRow(view, 'Prod/shop/old').nads[0].status],
      ['VlanReassigned', 'Fenced'],
    );
  });

  it('attributes a failed read to APIC or the cluster', async () => {
    const unreachableView = await buildSnapshotReport(
      failReads(await loadDemoSnapshot(), { fault: 'unreachable', message: 'APIC a: no response' }),
    );
    assert.equal(listIssueTitles(unreachableView)[0], 'fail: APIC could not be read');
    const view = await buildSnapshotReport(failClusterReads(await loadDemoSnapshot(), { message: 'ECONNREFUSED' }));
    assert.deepEqual(listIssueTitles(view), ['fail: The cluster could not be read']);
  });

  /** The claims that require each read: passing hops, counts, and free VLANs. */
  const CLAIMS_BY_REQUIRED_READ = {
    aaepmonitors: [],
    namespaces: [],
    [NADS]: ['nad', 'node', 'NADs', 'EPGs', 'free'],
    nodes: ['Nodes'],
    nodenetworkstates: ['node', 'free'],
    pods: ['VMs and pods'],
    virtualmachines: ['VMs and pods'],
    virtualmachineinstances: ['VMs and pods'],
    infraAttEntityP: ['binding', 'EPGs', 'free'],
    tagAnnotation: ['EPGs'],
    fvAEPg: ['epg'],
    fvRsDomAtt: ['binding'],
    fvSubnet: ['workload'],
    fvnsEncapBlk: ['binding', 'free'],
    fvRsPathAtt: ['free'],
    faultInst: ['leaf'],
    fvCEp: ['leaf', 'free'],
  };
  const listClaims = ({ networks, counts, aaeps }) => [
    ...HOPS.filter((hop) => networks.some(({ workloads }) => workloads.some(({ path }) => path.hops[hop] === 'pass'))),
    ...Object.keys(counts).filter((name) => counts[name] !== undefined),
    ...(aaeps.some(({ free }) => free) ? ['free'] : []),
  ];
  for (const [readName, claims] of Object.entries(CLAIMS_BY_REQUIRED_READ)) {
    it(`makes no claim that requires ${readName}, if that read is denied or fails`, async () => {
      const allClaims = listClaims(await buildSnapshotReport(await loadSnapshotWithVlanUses()));
      assert.deepEqual(
        claims.filter((claim) => !allClaims.includes(claim)),
        [],
      );
      for (const [status, fault] of [
        [403, 'denied'],
        [500, 'unreachable'],
      ]) {
        const snapshot = await loadSnapshotWithVlanUses();
        const message = `HTTP ${status} on purpose`;
        if (getApicReads(snapshot).some(({ classes }) => classes.includes(readName)))
          failReads(snapshot, { fault, message }, readName);
        else failClusterReads(snapshot, { status, message }, readName);
        const view = await buildSnapshotReport(snapshot);
        assert.deepEqual(
          listClaims(view).filter((claim) => claims.includes(claim)),
          [],
          message,
        );
        assert.match([...view.readErrors, view.aaeps[0]?.unknownCause].join(), /on purpose/);
      }
    });
  }

  it("reports that the daemon's state is unknown if the Lease read is denied", async () => {
    const snapshot = failClusterReads(await loadDemoSnapshot(), { status: 403, message: 'no lease for you' }, 'leases');
    snapshot.configuration.daemon.leaderElection = true;
    assert.match((await buildSnapshotReport(snapshot)).readErrors.join(), /No lease for you/);
  });

  it('reports no pool and no free VLAN if the pool or the domains are not visible', async () => {
    for (const pattern of [/vlanns-/, /rsdomP-/]) {
      const snapshot = await loadSnapshotWithVlanUses();
      dropFromApic(snapshot, pattern);
      const view = await buildSnapshotReport(snapshot);
      const [{ pool, free, unknownCause: unknown }] = view.aaeps;
      assert.deepEqual([pool, free, unknown], [undefined, undefined, 'Its VLAN pool is not visible in APIC.']);
      if (pattern.test('vlanns-')) assert.ok(listIssueTitles(view).includes('skip: Some checks could not be run'));
    }
  });

  it('bounds the page size for ten pods with oversized annotations', async () => {
    const snapshot = await loadDemoSnapshot();
    const initialLength = (await renderSnapshotPage(snapshot)).length;
    const nad = findObjectByName(snapshot, NADS, 'shop-web').metadata.name;
    const lists = [
      createRange(4000).map(() => nad),
      createRange(4000).map((position) => `n${position}`),
      createRange(64).map((position) => `${'n'.repeat(2000)}${position}`),
    ];
    for (const index of createRange(10)) addPod(snapshot, 'shop', `odd-${index}`, lists[index % 3]);
    const page = await renderSnapshotPage(snapshot);
    assert.match(page, /TooManyInterfaces/);
    assert.ok(page.length - initialLength < 2_000_000, `${page.length} characters`);
  });

  it('lists every workload before it truncates the interfaces of some, and reports the truncation', async () => {
    const snapshot = await loadDemoSnapshot();
    for (const index of createRange(MAX_INTERFACES / 50))
      addPod(
        snapshot,
        'aaa',
        `odd-${index}`,
        createRange(64).map((position) => `n${position}`),
      );
    const view = await buildSnapshotReport(snapshot);
    assert.equal(view.networks.flatMap(({ workloads }) => workloads).length, MAX_INTERFACES);
    assert.equal(findNetworkRow(view, 'Prod/shop/web').workloads.length, 3);
    assert.ok(listIssueTitles(view).includes('skip: Some interfaces are omitted'));
  });
});
