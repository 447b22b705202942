// Sequences of fabric and cluster changes. The released version ran one reconcile after each step.
import { addCabledNode } from '../../../src/sandbox/kube/cabled-nodes.ts';
import { MONITOR } from '../../../src/sandbox/kube/paths.ts';
import { RACKS, RacksFixture } from '../../racks/racks-fixture.ts';
import { AAEP, parseNadConfig, LOCALNET } from '../../support/nads.ts';
import { generateEpgs } from '../../support/daemon-helpers.ts';
import type { LaunchOptions } from '../../support/base-fixture.ts';
import type { E2eFixture } from '../../support/e2e-fixture.ts';

export const [IN_SYNC, TUNED, IN_USE, OLD_VLAN, WAITING, OLD_KIND] = [
  'plain',
  'tuned',
  'held',
  'moved',
  'waiting',
  'bridged',
].map((name) => `Prod/shop/${name}`) as [string, string, string, string, string, string];
export const [UNCONFIRMED, LOST_VLAN] = ['Hidden/app/doubtful', 'Hidden/app/second'];
export const MASS_DETACHED = Object.entries(generateEpgs(11));
export const RACK = { aaep: 'RACK_2' };

/** Placeholder for the namespace in the recorded NADs. */
export const NAMESPACE = 'NAMESPACE';

export interface Step {
  launch?: LaunchOptions;
  apply(fixture: E2eFixture): unknown;
}

const createEpgPod = (fixture: E2eFixture, epg: string) => fixture.createLauncherPod(epg.split('/')[2]!, epg);

export const [NUMBERED, READABLE, ROUTED] = ['Prod/shop/numbered', 'Prod/shop/readable', 'Prod/shop/routed'];

/** Returns monitor options with `count` routes; with 200, the applied-options annotation exceeds 4 KB. */
export const buildRouteOptions = (count: number) => {
  const routes = Array.from({ length: count }, (_, index) => ({ dst: `10.0.${index}.0/24` }));
  const ipam = { type: 'static', addresses: [{ address: '192.0.2.2/24' }], routes };
  return [{ epgs: [ROUTED], set: { ipam, disableContainerInterface: false } }];
};

export const patchMonitorSpec = (fixture: E2eFixture, spec: object) => fixture.cluster.call('PATCH', MONITOR, { spec });

/** Two NADs are rebound to another AAEP, then their original bindings return with other VLANs. The released version named the new NADs from `AAEP#2`. */
const buildRebindSteps = (launch?: LaunchOptions): Step[] =>
  [
    async (fixture: E2eFixture) => {
      fixture.fabric.addAaep(RACK.aaep);
      fixture.publishEpg(NUMBERED, 101);
      await fixture.cluster.setMonitoredAaeps(AAEP, RACK.aaep);
      if (launch) return;
      fixture.publishEpg(ROUTED, 105);
      await patchMonitorSpec(fixture, { options: buildRouteOptions(200) });
    },
    async (fixture: E2eFixture) => {
      await patchMonitorSpec(fixture, { naming: 'readable' });
      fixture.publishEpg(READABLE, 102);
      fixture.fabric.attach(RACK.aaep, NUMBERED, 101);
      fixture.fabric.attach(RACK.aaep, READABLE, 102);
    },
    (fixture: E2eFixture) => [NUMBERED, READABLE].forEach((epg) => fixture.fabric.detach(AAEP, epg)),
    async (fixture: E2eFixture) => {
      await patchMonitorSpec(fixture, { naming: 'hashed' });
      fixture.fabric.attach(AAEP, NUMBERED, 103);
      fixture.fabric.attach(AAEP, READABLE, 104);
    },
  ].map((apply) => ({ launch, apply }));

/** By EPG, its VLAN on each rack that binds it. No two EPGs share a VLAN. */
const VLANS_BY_RACK = {
  'Prod/shop/everywhere': [101, 101, 101],
  'Prod/shop/partial': [102, 102],
  'Prod/shop/last': [undefined, undefined, 103],
  'Prod/shop/mixed': [104, 204, 104],
  [IN_USE]: [105],
};

/** Each rack has one node. The last step orphans a NAD that is in use. */
const buildRackSteps = (rackCount: number, launch?: LaunchOptions): Step[] =>
  [
    async (fixture: E2eFixture) => {
      const racks = await RacksFixture.open(fixture, rackCount);
      for (const [index, aaep] of RACKS.slice(0, rackCount).entries()) {
        await racks.addNode(`worker-${index}`, index);
        for (const [epg, vlans] of Object.entries(VLANS_BY_RACK))
          if (vlans[index]) fixture.publishEpg(epg, vlans[index], { aaep });
      }
      if (rackCount === 1) await addCabledNode(fixture.cluster, 'without-lldp', { leafPorts: [undefined, undefined] });
    },
    (fixture: E2eFixture) => createEpgPod(fixture, IN_USE),
    (fixture: E2eFixture) => fixture.fabric.detach(AAEP, IN_USE),
  ].map((apply) => ({ launch, apply }));

const BRIDGE_RESOURCE = { vmm_lite_config: { bridge_resource: true } };

export const RACK_HISTORIES = {
  'one-rack': buildRackSteps(1, BRIDGE_RESOURCE),
  'three-racks': buildRackSteps(3),
  'three-racks-bridge-resource': buildRackSteps(3, BRIDGE_RESOURCE),
};

export const HISTORIES: Record<string, Step[]> = {
  ...RACK_HISTORIES,
  'passed-bridge': buildRebindSteps(),
  'passed-localnet': buildRebindSteps({ vmm_lite_config: LOCALNET }),
  bridge: [
    {
      async apply(fixture) {
        fixture.fabric.addAaep(RACK.aaep);
        [IN_SYNC, TUNED, IN_USE, OLD_VLAN, UNCONFIRMED, LOST_VLAN].forEach((epg, index) =>
          fixture.publishEpg(epg, 101 + index),
        );
        for (const [epg, vlan] of MASS_DETACHED) fixture.publishEpg(epg, vlan, RACK);
        for (const epg of [IN_USE, OLD_VLAN, LOST_VLAN]) await createEpgPod(fixture, epg);
        await fixture.cluster.setMonitoredAaeps(AAEP, RACK.aaep);
      },
    },
    {
      async apply(fixture) {
        fixture.fabric.detach(AAEP, IN_USE);
        fixture.fabric.attach(AAEP, OLD_VLAN, 204);
        fixture.fabric.attach(AAEP, LOST_VLAN, 101);
        for (const [epg] of MASS_DETACHED) fixture.fabric.detach(RACK.aaep, epg);
        const nad = fixture.getNad(TUNED);
        if (!nad) return;
        const spec = { config: JSON.stringify({ ...parseNadConfig(nad), mtu: 1400 }) };
        await fixture.cluster.call('PATCH', fixture.getNadPath(TUNED), {
          metadata: { labels: { team: 'shop' } },
          spec,
        });
      },
    },
    { apply: (fixture) => (fixture.fabric.hidden = ['uni/tn-Hidden']) },
  ],
  localnet: [
    {
      async apply(fixture) {
        fixture.publishEpg(OLD_KIND, 103);
        await createEpgPod(fixture, OLD_KIND);
        await fixture.cluster.setMonitoredAaeps(AAEP);
      },
    },
    {
      launch: { vmm_lite_config: LOCALNET },
      apply(fixture) {
        fixture.publishEpg(IN_SYNC, 101);
        fixture.publishEpg(WAITING, 102);
        return createEpgPod(fixture, WAITING);
      },
    },
    { launch: { vmm_lite_config: LOCALNET }, apply: (fixture) => fixture.fabric.attach(AAEP, WAITING, 202) },
  ],
};
