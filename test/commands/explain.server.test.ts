import assert from 'node:assert/strict';
import { explainSubject } from '../../src/commands/explain/explain.ts';
import { DEFAULT_DOMAIN } from '../../src/sandbox/apic/distinguished-names.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import type { InputOverrides } from '../../src/sandbox/apic/site.ts';
import { MONITOR, NAMESPACES } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { LOCALNET, openSession, pauseMonitor, assertCheck, runReconcileOnce } from '../support/commands.ts';

const explainEpg = async (fixture: E2eFixture, epg: string, input?: InputOverrides) =>
  (await explainSubject(openSession(fixture, input), { kind: 'epg', dn: toEpgDn(epg) })).checks;
const explainNad = async (fixture: E2eFixture, name: string, namespace = fixture.ns) =>
  (await explainSubject(openSession(fixture), { kind: 'nad', namespace, name })).checks;

describe('explain', () => {
  scenario('passes each condition of an EPG that has its NAD, and warns if the NAD is pending', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(await explainEpg(fixture, WEB), 'warn', 'NAD', /does not exist yet/);
    await runReconcileOnce(fixture);
    await fixture.createLauncherPod('vm-1', WEB);
    const checks = await explainEpg(fixture, WEB);
    assert.deepEqual(
      checks.map(({ check, result }) => `${result} ${check}`),
      'EPG,annotation,namespace,allow,AAEP,VLAN,first EPG,name,options,domain,EPG,faults,NAD'
        .split(',')
        .map((check) => `pass ${check}`),
    );
    assertCheck(checks, 'pass', 'NAD', /in sync.*Pod .*vm-1/);
    assert.deepEqual(await explainNad(fixture, computeNadName(WEB)), checks);

    fixture.fabric.attach(AAEP, WEB, 111, { mode: 'untagged' });
    await pauseMonitor(fixture);
    const laterChecks = await explainEpg(fixture, WEB);
    assertCheck(laterChecks, 'warn', 'NAD', /is outdated.*config\.vlan/);
    assertCheck(laterChecks, 'warn', 'warning', /UntaggedBinding/);
    assertCheck(laterChecks, 'warn', 'daemon', /paused/);
  });

  scenario('fails an EPG whose NAD the daemon cannot write, and no other', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    fixture.gateway.fault = (method, url) =>
      method === 'POST' && url.includes('/network-attachment') ? 403 : undefined;
    fixture.startDaemon();
    await fixture.waitForProblem(WEB, 'WriteFailed');
    await waitUntil(
      async () => (await fixture.waitForReady('False')).message.includes(computeNadName(WEB)),
      'the Ready condition to report the write failure',
    );
    await fixture.daemon.stop();
    fixture.publishEpg(DB, 102);
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'NAD', /Cannot create NAD .*HTTP 403.*WriteFailed/);
    assertCheck(await explainEpg(fixture, DB), 'warn', 'NAD', /does not exist yet/);

    await fixture.cluster.call('PATCH', `${MONITOR}/status`, { status: { conditions: null, problems: null } });
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'NAD', /HTTP 403.*WriteFailed/);
    await fixture.createCiscoNad(WEB, 101);
    fixture.gateway.fault = () => undefined;
    await runReconcileOnce(fixture);
    assertCheck(await explainEpg(fixture, WEB), 'pass', 'NAD', /is in sync/);
  });

  scenario('reports a failed read, and exits with 3 if it is retryable', async (fixture) => {
    fixture.fabric.addAaep('RACK2');
    for (const aaep of [AAEP, 'RACK2']) fixture.publishEpg(WEB, 101, { aaep });
    await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
    fixture.gateway.fault = (_, url) => (url.startsWith('/api/v1/nodes') ? 500 : undefined);
    assertCheck(await explainEpg(fixture, WEB), 'skip', 'plan', /placement of VMs on racks may differ.*HTTP 500/);
    assert.equal((await fixture.runCli(['explain', WEB])).exit, 3);
  });

  scenario('reports the rule that allows each namespace, or that none does', async (fixture) => {
    const [financeNamespace, labNamespace] = [
      await fixture.createNamespace('fin'),
      await fixture.createNamespace('lab'),
    ];
    await fixture.cluster.call('PATCH', `${NAMESPACES}/${financeNamespace}`, { metadata: { labels: { team: 'fin' } } });
    fixture.publishEpg(WEB, 101, { ns: `${fixture.ns} ${financeNamespace} ${labNamespace}` });
    fixture.publishEpg(DB, 102);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const allow = [
      { epgs: [WEB], namespaces: [fixture.ns] },
      { epgs: ['Prod/*/web'], namespaceSelector: { matchLabels: { team: 'fin' } } },
    ];
    await fixture.cluster.call('PATCH', MONITOR, { spec: { allow } });
    const checks = await explainEpg(fixture, WEB);
    assertCheck(checks, 'pass', 'allow', new RegExp(`allow\\[0\\] allows the EPG in ${fixture.ns}\\.`));
    assertCheck(checks, 'pass', 'allow', new RegExp(`allow\\[1\\] allows the EPG in ${financeNamespace}\\.`));
    assertCheck(
      checks,
      'fail',
      'allow',
      new RegExp(`in ${labNamespace}\\. .*allow\\[0\\], .*allow\\[1\\].*NamespaceNotAllowed`),
    );
    assert.equal(checks.filter(({ result }) => result === 'fail').length, 1);
    assertCheck(await explainEpg(fixture, DB), 'fail', 'allow', /No rule matches the EPG/);
  });

  scenario('reports the source of each option, and fails an EPG with invalid options', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 102);
    await fixture.createCiscoNad(WEB, 101, { options: { mtu: 1400 } });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const options = [
      { epgs: ['*/*/*'], set: { mtu: 2000, hairpinMode: true } },
      { epgs: [WEB], set: { mtu: 9000 } },
      { epgs: [DB], set: { promiscMode: true } },
    ];
    await fixture.cluster.call('PATCH', MONITOR, { spec: { options } });
    const file = fixture.workspace.write('bridge.yaml', 'macspoofchk: true');
    const checks = await explainEpg(fixture, WEB, { vmm_lite_config: { bridge_nad_config_file: file } });
    for (const origin of [
      /mtu is 9000 \(the monitor's spec.options\[1\]\)/,
      /hairpinMode is true \(the monitor's spec.options\[0\]\)/,
      /macspoofchk is true \(the configuration\)/,
      /preserveDefaultVlan is false \(the default\)/,
      /keeps its own options: .*mtu is 1400/,
    ])
      assertCheck(checks, 'pass', 'options', origin);
    assertCheck(
      await explainEpg(fixture, DB),
      'fail',
      'NAD',
      /hairpinMode cannot be combined with promiscMode.*InvalidOptions/,
    );
  });

  scenario('finds a readable name, before and after its NAD exists', async (fixture) => {
    fixture.fabric.addAaep('RACK2');
    for (const aaep of [AAEP, 'RACK2']) fixture.publishEpg(WEB, 101, { aaep });
    await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
    await fixture.cluster.call('PATCH', MONITOR, { spec: { naming: 'readable' } });
    assertCheck(await explainNad(fixture, 'prod-shop-web'), 'warn', 'NAD', /does not exist yet/);
    await runReconcileOnce(fixture);
    assertCheck(
      await explainEpg(fixture, WEB),
      'pass',
      'name',
      /prod-shop-web, which belongs to OCP_AAEP, serves RACK2 too/,
    );
    assertCheck(await explainNad(fixture, 'prod-shop-web'), 'pass', 'NAD', /in sync/);
  });

  scenario('warns once about a fabric finding, and about a cause shared with another EPG', async (fixture) => {
    fixture.fabric.addAaep('RACK2');
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 101, { aaep: 'RACK2' });
    fixture.fabric.unlinkEpg(WEB, DEFAULT_DOMAIN);
    await fixture.cluster.setMonitoredAaeps(AAEP, 'RACK2');
    fixture.startDaemon();
    await fixture.waitForProblem(WEB, 'DomainMissing');
    const checks = await explainEpg(fixture, WEB);
    assertCheck(checks, 'warn', 'domain', /share no domain.*DomainMissing/);
    assert.equal(checks.filter(({ reason }) => reason === 'DomainMissing').length, 1);
    for (const epgChecks of [checks, await explainEpg(fixture, DB)])
      assertCheck(epgChecks, 'warn', 'warning', /VlanAmbiguous/);
  });

  scenario('recognizes common annotation errors', async (fixture) => {
    const addAnnotation = (dn: string) =>
      fixture.fabric.put('tagAnnotation', `${dn}/annotationKey-[cno-namespace]`, { value: 'a' });
    const cases: [(epg: string, dn: string) => void, RegExp][] = [
      [() => {}, /has no annotation cno-namespace\. On the EPG itself.*may read annotations/],
      [
        (_, dn) => fixture.fabric.put('tagTag', `${dn}/tagKey-cno-namespace`, { value: 'a' }),
        /a policy tag cno-namespace/,
      ],
      [(_, dn) => fixture.fabric.put('tagInst', `${dn}/tag-cno-namespace:a`), /a tag cno-namespace:a/],
      [(_, dn) => fixture.fabric.put('fvAEPg', dn, { annotation: 'cno-namespace:a' }), /property "annotation"/],
      [(epg) => fixture.fabric.annotate(epg, 'CNO-Namespace', 'a'), /CNO-Namespace, but keys are case-sensitive/],
      [(epg) => fixture.fabric.annotate(epg, 'cluster2-namespace', 'a'), /for the identifier cluster2/],
      [(epg) => fixture.fabric.annotate(epg, 'cno_namespce', 'a'), /cno_namespce, which is spelled differently/],
      [(_, dn) => addAnnotation(dn.replace(/\/epg-.*/, '')), /on the application profile/],
      [(_, dn) => addAnnotation(dn.replace(/\/ap-.*/, '')), /on the tenant/],
      [(_, dn) => addAnnotation(`${dn}/rsbd`), /on the EPG's child rsbd/],
    ];
    await fixture.cluster.setMonitoredAaeps(AAEP);
    for (const [index, [misconfigure, pattern]] of cases.entries()) {
      const epg = `t${index}/app/web`;
      fixture.fabric.addEpg(epg, { owner: 'somebody', 'cno-nad': 'web' });
      fixture.fabric.attach(AAEP, epg, 100 + index);
      misconfigure(epg, toEpgDn(epg));
      const checks = await explainEpg(fixture, epg);
      assertCheck(checks, 'fail', 'annotation', pattern);
      assert.equal(checks.filter(({ result }) => result === 'fail').length, 1, JSON.stringify(checks));
    }
  });

  scenario('lists annotation errors in a stable order, regardless of their order in APIC', async (fixture) => {
    fixture.fabric.addEpg(WEB, { 'cluster2-namespace': 'a', 'CNO-namespace': 'a' });
    fixture.fabric.addEpg(DB, { 'CNO-namespace': 'a', 'cluster2-namespace': 'a' });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    for (const [index, epg] of [WEB, DB].entries()) {
      fixture.fabric.attach(AAEP, epg, 101 + index);
      const failed = (await explainEpg(fixture, epg)).filter(({ result }) => result === 'fail');
      assert.deepEqual(
        failed.map(({ detail }) => /It has (\S+),/.exec(detail)?.[1]),
        ['CNO-namespace', 'cluster2-namespace'],
      );
    }
  });

  scenario('distinguishes a misspelled EPG from a deleted one and one that is not visible', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 102);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(await explainEpg(fixture, 'prod/shop/wbe'), 'fail', 'EPG', /Did you mean Prod\/shop\/web\?/);
    fixture.fabric.deleteEpg(DB);
    assertCheck(await explainEpg(fixture, DB), 'fail', 'EPG', /was deleted/);
    fixture.fabric.hidden = ['uni/tn-Prod'];
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'EPG', /lacks the privileges.*may read/);
  });

  scenario('reports the AAEP that the EPG is attached to, and the monitored AAEPs', async (fixture) => {
    fixture.fabric.addAaep('ESX');
    fixture.publishEpg(WEB, 101, { aaep: 'ESX' });
    fixture.publishEpg(DB, 102);
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'AAEP', /no AaepMonitor/);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    assertCheck(
      await explainEpg(fixture, WEB),
      'fail',
      'AAEP',
      /attached to ESX, and the monitor lists OCP_AAEP.*spec\.aaeps/,
    );
    fixture.fabric.detach('ESX', WEB);
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'AAEP', /not attached to any AAEP/);
    await fixture.cluster.setMonitoredAaeps('ocp_aaep');
    assertCheck(
      await explainEpg(fixture, DB),
      'fail',
      'AAEP',
      /AAEP ocp_aaep is not visible in APIC\. Did you mean OCP_AAEP\?/,
    );
  });

  scenario('reports an invalid VLAN, a lost VLAN precedence and a name conflict', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    fixture.publishEpg(DB, 101);
    fixture.publishEpg('Prod/shop/api', 4001);
    fixture.publishEpg('Prod/shop/raw', 'unknown');
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await fixture.cluster.createNad({ namespace: fixture.ns, name: computeNadName(WEB) }, '{}');
    assertCheck(await explainEpg(fixture, DB), 'fail', 'first EPG', /Prod\/shop\/web owns VLAN 101/);
    assertCheck(await explainEpg(fixture, 'Prod/shop/api'), 'fail', 'VLAN', /kubeapi_vlan/);
    assertCheck(await explainEpg(fixture, 'Prod/shop/raw'), 'fail', 'VLAN', /encap is "unknown"/);
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'name', /is not managed.*NameTaken/);
    assertCheck(await explainNad(fixture, computeNadName(DB)), 'fail', 'first EPG');
  });

  scenario('evaluates each namespace independently', async (fixture) => {
    const [billing, terminating] = [await fixture.createNamespace('billing'), await fixture.createNamespace('ending')];
    await fixture.cluster.call('DELETE', `${NAMESPACES}/${terminating}`);
    fixture.publishEpg(WEB, 101, { ns: `${fixture.ns}, ${billing.replace('ll', 'l')}; ${terminating} no_good` });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await fixture.createCiscoNad(WEB, 101);
    await runReconcileOnce(fixture);
    const checks = await explainEpg(fixture, WEB);
    assertCheck(checks, 'pass', 'NAD', new RegExp(`^${fixture.ns}/`));
    assertCheck(checks, 'fail', 'namespace', new RegExp(`Did you mean ${billing}\\?`));
    assertCheck(checks, 'fail', 'namespace', /is terminating/);
    assertCheck(checks, 'fail', 'namespace', /"no_good"/);
    assert.ok((await explainNad(fixture, computeNadName(WEB))).every(({ result }) => result === 'pass'));
    assertCheck(await explainNad(fixture, computeNadName(WEB), billing), 'fail', 'namespace', /does not list billing/);
  });

  scenario('reports the outcome for a NAD that is orphaned, unmanaged or missing', async (fixture) => {
    fixture.fabric.addEpg(WEB, { 'cno-namespace': fixture.ns });
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const { metadata } = await fixture.createCiscoNad(WEB, 101);
    assertCheck(await explainNad(fixture, computeNadName(WEB)), 'warn', 'NAD', /about to delete.*AaepEpgDetached/);
    assertCheck(
      await explainEpg(fixture, WEB, { daemon: { deletion: 'manual' } }),
      'warn',
      'NAD',
      /is kept until .* vmm-lite prune/,
    );
    await fixture.cluster.createVm(fixture.ns, 'stopped', computeNadName(WEB));
    const inUseChecks = await explainNad(fixture, computeNadName(WEB));
    assertCheck(inUseChecks, 'fail', 'AAEP', /not attached to OCP_AAEP/);
    assertCheck(inUseChecks, 'warn', 'NAD', /is orphaned.*VirtualMachine .*stopped/);

    const createNad = (name: string, annotations = {}) =>
      fixture.cluster.createNad({ namespace: fixture.ns, name, annotations }, '{}');
    await createNad('theirs');
    await createNad('copy', { ...metadata.annotations, 'aci-home': 'else/where' });
    await createNad('edited', { ...metadata.annotations, 'epg-dn': 'web' });
    assertCheck(await explainNad(fixture, 'theirs'), 'fail', 'NAD', /lacks the annotation managed-by/);
    assertCheck(await explainNad(fixture, 'copy'), 'fail', 'NAD', /a copy of else\/where/);
    assertCheck(await explainNad(fixture, 'edited'), 'fail', 'NAD', /not the DN of an EPG/);
    assertCheck(await explainNad(fixture, 'thiers'), 'fail', 'NAD', /There is no NAD.*Did you mean .*\/theirs\?/);
  });

  scenario('names the successor of a replaced EPG, with a patch that moves a VM to its NAD', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture);
    await fixture.cluster.createVm(fixture.ns, 'shop', computeNadName(WEB));
    fixture.fabric.detach(AAEP, WEB);
    fixture.fabric.deleteEpg(WEB);
    fixture.publishEpg(DB, 101);
    await runReconcileOnce(fixture);
    for (const checks of [await explainEpg(fixture, WEB), await explainNad(fixture, computeNadName(WEB))])
      assertCheck(
        checks,
        'warn',
        'successor',
        new RegExp(`EPG ${DB} has replaced it, with the NAD \\S+${computeNadName(DB)}`),
      );

    const { stdout } = await fixture.runCli(['explain', WEB]);
    const [, args, patch] = /^ +kubectl (patch .*) '(.*)'$/m.exec(stdout);
    const patched = await fixture.runKubectl([...args.split(' '), patch]);
    assert.equal(patched.exit, 0, patched.log);
    assertCheck(await explainEpg(fixture, DB), 'pass', 'NAD', /in use by VirtualMachine \S+shop/);
  });

  scenario('distinguishes a NAD that is about to be fenced from a fenced one', async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture);
    await fixture.cluster.createVm(fixture.ns, 'stopped', computeNadName(WEB));
    fixture.fabric.detach(AAEP, WEB);
    fixture.publishEpg('Fin/pay/db', 101, { ns: await fixture.createNamespace('fin') });
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'fence', /not fenced yet.*VlanReassigned/);
    await runReconcileOnce(fixture);
    assertCheck(await explainEpg(fixture, WEB), 'fail', 'fence', /It is fenced.*VlanReassigned/);
    const { stdout } = await fixture.runCli(['status', '-n', fixture.ns]);
    assert.match(stdout, /101 +fenced +1\n[^]*It is fenced/);
    assert.doesNotMatch(stdout, /configured:/);
  });

  scenario('reports that a localnet NAD, and a new NAD of its EPG, wait for its workloads', async (fixture) => {
    const input = { vmm_lite_config: LOCALNET };
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture, input);
    await fixture.createLauncherPod('vm-1', WEB);
    fixture.publishEpg(WEB, 111, { ns: `${fixture.ns} ${await fixture.createNamespace('other')}` });
    const waitingChecks = (await explainEpg(fixture, WEB, input)).filter(
      ({ reason }) => reason === 'UpdateWaitsForUsers',
    );
    assert.equal(waitingChecks.length, 2);
    assertCheck(waitingChecks, 'fail', 'NAD', /out of sync.*vm-1/);
  });
});
