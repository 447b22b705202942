import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import type { PlanOutput } from '../../src/commands/plan/output.ts';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import type { SandboxNad } from '../../src/sandbox/kube/cluster.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { LOCALNET } from '../support/commands.ts';
import { AAEP, getAnnotations, parseNadConfig, getNadKey } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

/** Set PLAN_SEED to generate different states. */
const SEED = Number(process.env.PLAN_SEED ?? 1);
const EPG_COUNT = 14;
const AAEPS = [AAEP, 'RACK2'];

const withRareValues = <T>(usual: fc.Arbitrary<T>, ...rare: T[]) =>
  fc.oneof({ arbitrary: usual, weight: 5 }, { arbitrary: fc.constantFrom(...rare), weight: 1 });
const vlanArbitrary = withRareValues<number | string | undefined>(
  fc.integer({ min: 100, max: 115 }),
  undefined,
  'unknown',
  4001,
);

/** The change to one EPG in one step; `null` means no change. */
const epgStepArbitrary = fc.option(
  fc.record({
    state: withRareValues(fc.constant('visible'), 'hidden', 'deleted', 'unannotated'),
    namespaces: fc.subarray([0, 1, 2], { minLength: 1 }),
    vlans: fc.tuple(vlanArbitrary, fc.option(vlanArbitrary, { nil: undefined, freq: 2 })),
  }),
  { freq: 3 },
);
const stepArbitrary = fc.record({
  epgs: fc.array(epgStepArbitrary, { minLength: EPG_COUNT, maxLength: EPG_COUNT }),
  nads: fc.array(fc.constantFrom('none', 'none', 'none', 'use', 'edit', 'age'), { minLength: 9, maxLength: 9 }),
  monitoredAaepNames: withRareValues(fc.constant(AAEPS), [AAEP], [AAEP, 'TYPO']),
  network: fc.constantFrom<object>({}, { bridge_resource: true }, LOCALNET),
});
type Step = typeof stepArbitrary extends fc.Arbitrary<infer T> ? T : never;

async function applyStep(fixture: E2eFixture, { epgs, nads, monitoredAaepNames }: Step, namespaces: string[]) {
  for (const [index, change] of epgs.entries()) {
    if (!change) continue;
    const epg = `Prod/shop/e${index}`;
    fixture.fabric.addEpg(epg, {
      'cno-namespace': change.namespaces.map((namespaceIndex) => namespaces[namespaceIndex]).join(', '),
    });
    for (const [aaepIndex, aaep] of AAEPS.entries()) {
      const encap = change.vlans[aaepIndex];
      if (encap === undefined) fixture.fabric.detach(aaep, epg);
      else fixture.fabric.attach(aaep, epg, encap);
    }
    fixture.fabric.hidden = fixture.fabric.hidden.filter((dn) => dn !== toEpgDn(epg));
    if (change.state === 'hidden') fixture.fabric.hidden.push(toEpgDn(epg));
    if (change.state === 'deleted') fixture.fabric.deleteEpg(epg);
    if (change.state === 'unannotated') fixture.fabric.unannotate(epg, 'cno-namespace');
  }
  for (const [index, nad] of (await fixture.cluster.list<SandboxNad>(paths.nads())).entries()) {
    const { namespace = '', name } = nad.metadata;
    const patchNad = (body: object) => fixture.cluster.call('PATCH', paths.nads(namespace, name), body);
    const operation = nads[index % nads.length];
    if (operation === 'edit')
      await patchNad({ spec: { config: JSON.stringify({ ...parseNadConfig(nad), cniVersion: '1', mtu: 1400 }) } });
    if (operation === 'age' && getAnnotations(nad)['aci-stale-since']) {
      await patchNad({ metadata: { annotations: { 'aci-stale-since': '2020-01-01T00:00:00Z' } } });
    }
    if (operation === 'use' && !(await fixture.cluster.tryCall('DELETE', paths.pods(namespace, name)))) {
      await fixture.cluster.createPod(namespace, name, { 'k8s.v1.cni.cncf.io/networks': name });
    }
  }
  await fixture.cluster.setMonitoredAaeps(...monitoredAaepNames);
}

/** `plan` and `run --once` run at different times, so their timestamps differ. */
const maskTimestamps = (value: unknown) =>
  JSON.parse(JSON.stringify(value).replace(/\d{4}-[\d-]{5}T[\d:.]+Z/g, 'TIME'));

async function readNadFields(fixture: E2eFixture) {
  const prefixKeys = (prefix: string, values = {}) =>
    Object.entries(values).map(([key, value]) => [`${prefix}.${key}`, value]);
  const flattenFields = (nad: SandboxNad): Record<string, unknown> =>
    Object.fromEntries([
      ...prefixKeys('labels', nad.metadata.labels),
      ...prefixKeys('annotations', nad.metadata.annotations),
      ...prefixKeys('config', parseNadConfig(nad)),
    ]);
  return Object.fromEntries(
    (await fixture.cluster.list<SandboxNad>(paths.nads())).map((nad) => [getNadKey(nad), flattenFields(nad)]),
  );
}

describe('vmm-lite plan, on generated states', () => {
  scenario('predicts each field of each NAD after run --once, and the problems', async (fixture) => {
    const namespaces = [fixture.ns, await fixture.createNamespace('other'), 'missing'];
    fixture.fabric.addAaep('RACK2');
    const seenActions = new Set<string>();
    for (const [index, step] of (
      await fc.sample(stepArbitrary, { seed: SEED, numRuns: 10, unbiased: true })
    ).entries()) {
      await applyStep(fixture, step, namespaces);
      const input = { vmm_lite_config: step.network };
      const expected = await readNadFields(fixture);
      const { actions, problems }: PlanOutput = JSON.parse(
        (await fixture.runCli(['plan', '-o', 'json'], input)).stdout,
      );
      for (const { action, namespace, name, changes } of actions) {
        const key = `${namespace}/${name}`;
        assert.equal(key in expected, action !== 'create', `${action} ${key}`);
        expected[key] = { ...expected[key], ...Object.fromEntries(changes.map(({ field, to }) => [field, to])) };
        if (action === 'delete') delete expected[key];
        seenActions.add(action);
      }
      await fixture.runCli(['run', '--once'], input);
      assert.deepEqual(
        maskTimestamps(await readNadFields(fixture)),
        maskTimestamps(expected),
        `seed ${SEED}, step ${index}`,
      );
      assert.deepEqual(maskTimestamps((await fixture.cluster.getMonitorStatus()).problems), maskTimestamps(problems));
    }
    assert.deepEqual([...seenActions].sort(), ['create', 'delete', 'mark', 'update']);
  });
});
