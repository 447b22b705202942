import assert from 'node:assert/strict';
import { applyManifests, CISCO_NAMESPACE, runReconcileOnce, createTenantKubeconfig } from '../support/commands.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

/** Runs a command without `--config`. */
async function runWithoutConfig(fixture: E2eFixture, args: string[], env = {}) {
  const child = fixture.spawn(args, { env });
  await child.exited;
  return child;
}

describe('the read-only commands', () => {
  scenario("use the installation's ConfigMap and Secret, and report when they cannot", async (fixture) => {
    fixture.publishEpg(WEB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    const missing = await runWithoutConfig(fixture, ['plan']);
    assert.equal(missing.exit, 2);
    assert.match(missing.stderr, /lacks the ConfigMap.*--config/);
    assert.match(
      (await runWithoutConfig(fixture, ['plan'], { KUBECONFIG: await createTenantKubeconfig(fixture) })).stderr,
      /may not read the ConfigMap/,
    );

    const rendered = await fixture.runCli(['provision', '--image', 'registry.example.com/vmm-lite:1']);
    assert.equal(rendered.exit, 0, rendered.log);
    await applyManifests(fixture, rendered.stdout, ['ConfigMap', 'Secret']);
    assert.match((await runWithoutConfig(fixture, ['plan'])).stdout, /1 to create/);
    assert.match(
      (await runWithoutConfig(fixture, ['doctor'])).stdout,
      /^pass +configuration +No error in the ConfigMap[^]*^pass +APIC login/m,
    );

    fixture.gateway.fault = (_, url) => (url.includes(`${CISCO_NAMESPACE}/secrets`) ? 403 : undefined);
    assert.match((await runWithoutConfig(fixture, ['explain', WEB])).stderr, /may not read the Secret.*APIC_PASSWORD/);
    const byPassword = await runWithoutConfig(fixture, ['explain', WEB], {
      APIC_PASSWORD: fixture.site.credentials.userPassword,
    });
    assert.equal(byPassword.exit, 0, byPassword.log);
  });

  scenario('reject invalid usage with exit code 2, before sending any request', async (fixture) => {
    const mtvArgs = ['export', 'mtv', '-n', 'shop', '--source-provider'];
    const cases: [string[], RegExp][] = [
      [['explain', 'web'], /tenant\/app\/epg/],
      [['explain', 'uni/tn-Prod/ap-shop'], /tenant\/app\/epg/],
      [['resolve'], /exactly one/],
      [['resolve', 'web', '--vlan', '5'], /exactly one/],
      [['resolve', ''], /must not be empty/],
      [['resolve', '--vlan', '4095'], /1 to 4094/],
      [['status', '-n', '../secrets'], /lower-case/],
      [['plan', '--aaep', 'a"b'], /An AAEP name/],
      [['doctor', '-o', 'xml'], /table, json, yaml/],
      [[...mtvArgs, 'vcenter'], /namespace\/name/],
      [[...mtvArgs, 'mtv/vcenter', '--delimiter', '||'], /one character/],
    ];
    for (const [args, pattern] of cases) {
      const { exit, stdout, stderr } = await runWithoutConfig(fixture, args);
      assert.deepEqual([exit, stdout], [2, ''], args.join(' '));
      assert.match(stderr, pattern);
    }
    assert.deepEqual(fixture.gateway.requests, []);
  });

  scenario('explain and resolve report their result on stdout and in the exit code', async (fixture) => {
    const [namespaceA, namespaceB] = [await fixture.createNamespace('a'), await fixture.createNamespace('b')];
    fixture.publishEpg(WEB, 101, { ns: `${namespaceA} ${namespaceB}` });
    fixture.publishEpg(DB, 101);
    await fixture.cluster.setMonitoredAaeps(AAEP);
    await runReconcileOnce(fixture);
    const conflicting = await fixture.runCli(['explain', 'Prod|shop|db']);
    assert.equal(conflicting.exit, 1);
    assert.match(conflicting.stdout, /^fail +first EPG +EPG Prod\/shop\/web owns VLAN 101.*\n +fix: /m);
    const owner = await fixture.runCli(['explain', `${namespaceB}/${computeNadName(WEB)}`, '-o', 'json']);
    assert.deepEqual([owner.exit, JSON.parse(owner.stdout).epg], [0, 'uni/tn-Prod/ap-shop/epg-web']);

    const resolved = await runWithoutConfig(fixture, ['resolve', '--epg', 'uni/tn-Prod/ap-shop/epg-web']);
    assert.deepEqual([resolved.exit, resolved.stdout], [0, `${namespaceA}/${computeNadName(WEB)}\n`]);
    assert.match(resolved.stderr, new RegExp(`^Equivalent: ${namespaceB}/.*\nWarning: .* a workload in default\\.`));
  });

  scenario('doctor continues after an invalid configuration, and tries a wrong password once', async (fixture) => {
    const invalidConfig = await fixture.runCli(['doctor'], { vmm_lite_config: { bridge_nmae: 'x' } });
    assert.equal(invalidConfig.exit, 2);
    assert.match(invalidConfig.stdout, /^fail +configuration .*\n.*did you mean bridge_name[^]*^pass +CRDs/m);

    const secondController = await fixture.site.addController();
    const rejected = await fixture.runCli(['doctor'], { login: 'password', env: { APIC_PASSWORD: 'wrong' } });
    assert.equal(rejected.exit, 1);
    assert.match(rejected.stdout, /^fail +APIC login .*\n +fix: .*APIC_PASSWORD/m);
    assert.equal(fixture.apic.logins + secondController.logins, 1);

    fixture.gateway.fault = () => 503;
    assert.equal((await runWithoutConfig(fixture, ['doctor'])).exit, 3);
  });
});
