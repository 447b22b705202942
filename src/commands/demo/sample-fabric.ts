import { buildHashedNadName } from '../../model/nad.ts';
import { DEFAULT_DOMAIN, toEpgDn, toPathDn } from '../../sandbox/apic/distinguished-names.ts';
import type { SimulatedFabric } from '../../sandbox/apic/fabric.ts';
import type { SandboxCluster } from '../../sandbox/kube/cluster.ts';
import { addRunningVm } from '../../sandbox/kube/hosts.ts';
import { addWorker, RACK_LEAVES, type DemoRack } from './racks.ts';
import type { ClusterView } from './view.ts';

// A small company's fabric with a few faults, for `demo --report`.

const NETWORKS: [epg: string, namespace: string, vlan: number, vms: string[]][] = [
  ['Prod/shop/web', 'shop', 101, ['storefront-1', 'storefront-2', 'storefront-3']],
  ['Prod/shop/app', 'shop', 102, ['checkout', 'catalog']],
  ['Prod/shop/db', 'shop', 103, ['orders-db']],
  ['Prod/shop/cache', 'shop', 104, ['sessions']],
  ['Finance/billing/ledger', 'billing', 140, ['ledger-1', 'ledger-2']],
  ['Finance/billing/reports', 'billing', 141, ['month-end']],
  ['Finance/payroll/app', 'payroll', 145, ['payroll']],
  ['Research/lab/compute', 'lab', 210, ['solver-1', 'solver-2']],
  ['Research/lab/storage', 'lab', 211, ['archive']],
  ['common/services/dns', 'services', 250, ['resolver-1', 'resolver-2']],
  ['common/services/backup', 'services', 251, []],
];
/** Only the Research tenant uses Rack2. */
const getEpgRack = (epg: string): DemoRack => (epg.startsWith('Research/') ? 'Rack2' : 'Rack1');
const NODES: Parameters<typeof addWorker>[2][] = [
  { name: 'worker-1', rack: 'Rack1', port: 4 },
  { name: 'worker-2', rack: 'Rack1', port: 5 },
  // The second link is miscabled to port 7.
  {
    name: 'worker-3',
    rack: 'Rack1',
    port: 6,
    leafPorts: [
      [101, 6],
      [102, 7],
    ],
  },
  { name: 'worker-4', rack: 'Rack2', port: 4 },
  { name: 'worker-5', rack: 'Rack2', port: 5, trunk: [100, 199] },
];

/** Each of these VMs demonstrates one fault. */
const VM_ON_FAULTY_NODE = 'solver-2';
const VM_WITH_WRONG_ADDRESS = 'catalog';

function publishEpg(fabric: SimulatedFabric, epg: string, namespace: string, vlan: number): void {
  const [tenant, , name = ''] = epg.split('/');
  fabric.addEpg(epg, { 'cno-namespace': namespace, 'cno-nad': `${namespace}-${name}` });
  fabric.addBridgeDomain(`${tenant}/${name}`, [`10.${vlan}.0.1/24`]);
  fabric.useBridgeDomain(epg, name);
  fabric.attach(getEpgRack(epg), epg, vlan);
}

async function startVms(fabric: SimulatedFabric, cluster: SandboxCluster): Promise<void> {
  const vms = NETWORKS.flatMap(([epg, namespace, vlan, names]) =>
    names.map((name) => ({ epg, namespace, vlan, name })),
  );
  await Promise.all(
    vms.map(({ epg, namespace, vlan, name }, index) => {
      const rack = getEpgRack(epg);
      const node = `worker-${name === VM_ON_FAULTY_NODE ? 5 : rack === 'Rack2' ? 4 : 1 + (index % 2)}`;
      const mac = `02:5a:c3:00:00:${(16 + index).toString(16)}`;
      const addresses = [name === VM_WITH_WRONG_ADDRESS ? '192.168.7.20' : `10.${vlan}.0.${20 + index}`];
      const paths = [toPathDn([...RACK_LEAVES[rack]], `${node}_vpc`)];
      if (name !== VM_ON_FAULTY_NODE) fabric.learnEndpoint(epg, mac, { vlan, paths, ips: addresses });
      return addRunningVm(cluster, {
        namespace,
        name,
        nad: buildHashedNadName(toEpgDn(epg), rack),
        node,
        mac,
        addresses,
      });
    }),
  );
}

/** Requires Rack1 to exist and be monitored. `waitFor` resolves once the cluster state satisfies `predicate`. */
export async function createSampleFabric(
  fabric: SimulatedFabric,
  cluster: SandboxCluster,
  waitFor: (predicate: (view: ClusterView) => boolean) => Promise<unknown>,
): Promise<void> {
  fabric.addDomain(DEFAULT_DOMAIN, fabric.addPool('openshift', [[100, 299]]));
  fabric.addAaep('Rack2');
  await Promise.all([
    ...[...new Set(NETWORKS.map(([, namespace]) => namespace))].map((name) => cluster.createNamespace(name)),
    ...NODES.map((node) => addWorker(fabric, cluster, { trunk: [100, 299], ...node })),
  ]);
  await cluster.setMonitoredAaeps('Rack1', 'Rack2');
  for (const [epg, namespace, vlan] of NETWORKS) publishEpg(fabric, epg, namespace, vlan);
  for (const [index, epg] of ['Prod/legacy/mainframe', 'Prod/legacy/print'].entries()) {
    fabric.addEpg(epg);
    fabric.attach('Rack1', epg, 120 + index);
  }
  await waitFor(({ nads }) => nads.length === NETWORKS.length);
  await startVms(fabric, cluster);

  fabric.unlinkEpg('Finance/billing/ledger', DEFAULT_DOMAIN);
  publishEpg(fabric, 'Research/lab/sandbox', 'lab', 211);
  await waitFor(({ status }) => status.problems?.some(({ epg }) => epg === toEpgDn('Research/lab/sandbox')) ?? false);
}
