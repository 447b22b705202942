import { parseObjects } from '../../src/apic/response.ts';
import type { ApicClient } from '../../src/apic/client.ts';
import { buildApicBody } from '../../src/commands/onboard/formats/apic.ts';
import { parsePlanFile } from '../../src/commands/onboard/plan-file.ts';
import { buildWaveReport } from '../../src/commands/onboard/report.ts';
import { planUndo } from '../../src/commands/onboard/undo.ts';
import { buildWaveChange, planWave } from '../../src/commands/onboard/wave.ts';
import { formatEpgLabel, parseBindingDn } from '../../src/model/dn.ts';
import type { SimulatedMo } from '../../src/sandbox/apic/mit/mo.ts';
import { MitQuery, type QueryRoot } from '../../src/sandbox/apic/mit/query.ts';
import { MANAGER, toNad } from '../../src/model/nad.ts';
import { toOkRead } from '../../src/model/read.ts';
import { createLiveFabric } from '../../src/observe/live-fabric.ts';
import { type ClusterSurvey, readFabricSurvey } from '../../src/observe/onboard/survey.ts';
import { toEpgDn, toPhysicalDomainDn, toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import type { SimulatedVlanBlock } from '../../src/sandbox/apic/networks.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';

export const VDS = toVmwareDomainDn('vds');
export const NODES_DOMAIN = toPhysicalDomainDn('nodes');

/** Adds the VMware domain `vds` with `epgs`, and the AAEPs `A` and `B`. `B` has no gen-default. */
export function createOnboardFabric(
  epgs: string[],
  blocks: SimulatedVlanBlock[] = [[100, 199]],
  fabric = new SimulatedFabric(),
) {
  fabric.addDomain(VDS);
  fabric.addDomain(NODES_DOMAIN, fabric.addPool('nodes', blocks));
  fabric.addAaep('A', { domains: [NODES_DOMAIN] });
  fabric.addAaep('B', { domains: [NODES_DOMAIN], bare: true });
  fabric.addAaep('elsewhere');
  for (const epg of epgs) fabric.addEpg(epg, {}, { domains: [VDS] });
  return fabric;
}

/** Serves queries directly from the object tree, without a server. */
export function createFabricSource(fabric: SimulatedFabric, isReversed = false) {
  const runQuery = (root: QueryRoot, query = {}) => {
    const { imdata } = new MitQuery(fabric, root, new URLSearchParams(query), (mo) => !fabric.isHidden(mo)).run(
      Infinity,
    );
    return parseObjects(isReversed ? imdata.toReversed() : imdata);
  };
  const client: Pick<ApicClient, 'getObject' | 'getClass'> = {
    getObject: async (dn, query) => runQuery({ dn }, query)[0],
    getClass: async (cls, query, parse) => runQuery({ cls }, query).map((mo) => parse(mo)),
  };
  return createLiveFabric(client as ApicClient);
}

/** Plans a wave as the command does. `request` has the command's options, and optionally `cluster`, `identifier`, `users` and `source`. */
export async function planTestWave(fabric: SimulatedFabric, request = {}) {
  const { source = createFabricSource(fabric), cluster, users, kubeapiVlan, undo = false, output = 'apic' } = request;
  const survey = {
    ...(await readFabricSurvey(source, { identifier: request.identifier ?? 'cno', kubeapiVlan })),
    cluster,
  };
  const plannedWave = planWave(survey, { vmmDomain: 'vds', aaep: ['A'], namespace: 'shop', ...request });
  const wave = undo ? await planUndo(plannedWave, request, async () => users) : plannedWave;
  return {
    survey,
    steps: wave.steps,
    change: buildWaveChange(wave),
    report: buildWaveReport(wave, output, undo),
    undo,
  };
}

/** Posts a wave, or its undo. */
export const applyWave = (fabric: SimulatedFabric, { change, undo }, isUndo = undo) =>
  applyPost(fabric, 'uni', buildApicBody(change, isUndo));

export const buildPlanFile = (...rows: string[]) =>
  parsePlanFile('plan.csv', ['epg,namespace,vlan', ...rows].join('\n'));

/** Each binding's VLAN, by `AAEP tenant/app/epg`. */
export const getBoundVlans = (fabric: SimulatedFabric): Record<string, number> =>
  Object.fromEntries(
    fabric.listByClass('infraRsFuncToEpg').flatMap(({ dn, attrs }) => {
      const bindingKey = parseBindingDn(dn);
      return bindingKey
        ? [[`${bindingKey.aaep} ${formatEpgLabel(bindingKey.epg)}`, Number(attrs.encap!.slice(5))]]
        : [];
    }),
  );

export const getNamespaceAnnotation = (fabric: SimulatedFabric, epg: string, identifier = 'cno') =>
  fabric.get(`${toEpgDn(epg)}/annotationKey-[${identifier}-namespace]`)?.attrs.value;

export const buildUnmanagedNad = (config: object, { namespace = 'shop', annotations = {} } = {}) =>
  toNad({
    ...{ namespace, name: 'net', labels: {}, annotations, config: JSON.stringify(config) },
    ...{ uid: '1', resourceVersion: '1', deleting: false },
  });

export const buildManagedNad = (epg: string, vlan: number, namespace = 'shop') =>
  buildUnmanagedNad(
    { type: 'bridge', bridge: 'br-vm', vlan },
    { namespace, annotations: { 'managed-by': MANAGER, 'aaep-name': 'A', 'epg-dn': toEpgDn(epg) } },
  );

/** The node states for one node that has a sub-interface on VLAN `id`. */
export const buildSubInterfaceNodeStates = (id: number) =>
  new Map([['worker-1', { currentState: { interfaces: [{ name: `bond0.${id}`, type: 'vlan', vlan: { id } }] } }]]);

/** A cluster without NMState that monitors the AAEP `A`. */
export const buildClusterSurvey = ({ nads = [], aaeps = ['A'], ...overrides } = {}): ClusterSurvey => ({
  network: { type: 'bridge', bridge: 'br-vm', bridgeResource: false, options: {} },
  monitor: { kind: 'present', aaeps, validationErrors: [], paused: false, generation: 1, status: {} },
  namespaces: new Map([['shop', { phase: 'active', labels: {} }]]),
  nads: new Map(nads.map((nad) => [nad.key, nad])),
  nodes: toOkRead(new Map()),
  nodeStates: { state: 'absent', cause: 'not served' },
  ...overrides,
});

/** Every object's attributes by DN, excluding `modTs`. */
export function captureFabricState(fabric: SimulatedFabric) {
  const listSubtree = (mo: SimulatedMo): SimulatedMo[] => [mo, ...[...mo.children].flatMap(listSubtree)];
  // An undo never deletes gen-default.
  return new Map(
    listSubtree(fabric.get('uni')!)
      .filter(({ cls }) => cls !== 'infraGeneric')
      .map(({ dn, attrs: { modTs, ...attributes } }) => [dn, attributes]),
  );
}
