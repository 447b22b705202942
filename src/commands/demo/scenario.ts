import { toEpgDn, type SimulatedFabric } from '../../sandbox/apic/fabric.ts';
import { DEFAULT_DOMAIN, toPathDn } from '../../sandbox/apic/distinguished-names.ts';
import type { SandboxCluster } from '../../sandbox/kube/cluster.ts';
import { addRunningVm } from '../../sandbox/kube/hosts.ts';
import { paths } from '../../sandbox/kube/paths.ts';
import { addWorker, RACK_LEAVES } from './racks.ts';
import type { NadRow, ClusterView } from './view.ts';

export const SHOP_NAMESPACE = 'shop';
export const DB_EPG = 'Prod/shop/db';
const WEB_EPG = 'Prod/shop/web';
const LEDGER_EPG = 'Prod/billing/ledger';
const CONFLICTING_EPG = 'Lab/test/scratch';
const BOOKS_VM = {
  namespace: 'billing',
  name: 'books',
  node: 'worker-1',
  mac: '02:5a:c3:00:00:1f',
  addresses: ['10.3.0.20'],
};
const TRACE_BOOKS_ARGS = ['trace', `vm/${BOOKS_VM.name}`, '-n', BOOKS_VM.namespace];

export interface DemoStep {
  text: string;
  applyChange(view: ClusterView): unknown;
  /** Whether the daemon has reached the state that `text` describes. */
  isDone(view: ClusterView): boolean;
  /** The arguments of a command whose output is printed instead of the NAD table. */
  command?: string[];
}

const listEpgNads = ({ nads }: ClusterView, epg: string): NadRow[] => nads.filter((nad) => nad.epg === epg);
const findEpgNad = (view: ClusterView, epg: string): NadRow | undefined => listEpgNads(view, epg)[0];
const hasProblem = ({ status }: ClusterView, epg: string, reason?: string): boolean =>
  status.problems?.some((problem) => problem.epg === toEpgDn(epg) && problem.reason === (reason ?? problem.reason)) ??
  false;
const isHealthy = ({ status }: ClusterView): boolean => !status.problems?.length;

/** Starts with Rack1 monitored and empty, and ends with Rack2 replacing it. */
export function buildScenario(fabric: SimulatedFabric, cluster: SandboxCluster): DemoStep[] {
  const publishEpg = (epg: string, namespace: string, vlan: number): void => {
    fabric.addEpg(epg, { 'cno-namespace': namespace });
    fabric.attach('Rack1', epg, vlan);
  };
  return [
    {
      text: `In APIC, EPG ${WEB_EPG} is annotated cno-namespace=${SHOP_NAMESPACE} and attached on VLAN 101. It gets its NAD.`,
      applyChange: () => publishEpg(WEB_EPG, SHOP_NAMESPACE, 101),
      isDone: (view) => findEpgNad(view, WEB_EPG)?.state === 'in-sync',
    },
    {
      text: `EPG ${DB_EPG} is attached on the same VLAN. It gets no NAD, and the monitor's status reports the reason.`,
      applyChange: () => publishEpg(DB_EPG, SHOP_NAMESPACE, 101),
      isDone: (view) => hasProblem(view, DB_EPG, 'AaepEpgAttachedWithOverlappingVlan') && !findEpgNad(view, DB_EPG),
    },
    {
      text: `EPG ${DB_EPG} moves to VLAN 102, which is free.`,
      applyChange: () => fabric.attach('Rack1', DB_EPG, 102),
      isDone: (view) => findEpgNad(view, DB_EPG)?.vlan === '102' && !hasProblem(view, DB_EPG),
    },
    {
      text: `EPG ${LEDGER_EPG} names the namespace billing, which does not exist. Its NAD is pending.`,
      applyChange: () => publishEpg(LEDGER_EPG, 'billing', 103),
      isDone: (view) => hasProblem(view, LEDGER_EPG, 'NamespaceMissing'),
    },
    {
      text: 'The namespace is created, and then the NAD.',
      applyChange: () => cluster.createNamespace('billing'),
      isDone: (view) => findEpgNad(view, LEDGER_EPG)?.state === 'in-sync' && !hasProblem(view, LEDGER_EPG),
    },
    {
      text: `The VLAN of ${WEB_EPG} changes to 201. Its NAD is updated in place.`,
      applyChange: () => fabric.attach('Rack1', WEB_EPG, 201),
      isDone: (view) => findEpgNad(view, WEB_EPG)?.vlan === '201',
    },
    {
      text: `A VM uses the NAD of ${WEB_EPG}, and the EPG is detached. The NAD stays, marked out of sync.`,
      applyChange: async (view) => {
        await cluster.createVm(SHOP_NAMESPACE, 'storefront', findEpgNad(view, WEB_EPG)?.name ?? '');
        fabric.detach('Rack1', WEB_EPG);
      },
      isDone: (view) =>
        findEpgNad(view, WEB_EPG)?.state === 'out-of-sync' && hasProblem(view, WEB_EPG, 'AaepEpgDetached'),
    },
    {
      text: `VLAN 201 is reassigned to another tenant's EPG, ${CONFLICTING_EPG}. The NAD is fenced, so that the VM cannot start there.`,
      applyChange: () => {
        fabric.addEpg(CONFLICTING_EPG);
        fabric.attach('Rack1', CONFLICTING_EPG, 201);
      },
      isDone: (view) => findEpgNad(view, WEB_EPG)?.state === 'fenced' && hasProblem(view, WEB_EPG, 'VlanReassigned'),
    },
    {
      text: 'The VM is deleted, and then the NAD.',
      applyChange: () => cluster.call('DELETE', paths.VirtualMachine(SHOP_NAMESPACE, 'storefront')),
      isDone: (view) => !findEpgNad(view, WEB_EPG) && !hasProblem(view, WEB_EPG),
    },
    {
      text: `A VM runs on the NAD of ${LEDGER_EPG}, which is in sync, and cannot reach its gateway. trace shows the cause.`,
      applyChange: async (view) => {
        fabric.addEpgSubnet(LEDGER_EPG, '10.3.0.1/24');
        fabric.unlinkEpg(LEDGER_EPG, DEFAULT_DOMAIN);
        await addWorker(fabric, cluster, { name: BOOKS_VM.node, rack: 'Rack1', port: 4 });
        await addRunningVm(cluster, { ...BOOKS_VM, nad: findEpgNad(view, LEDGER_EPG)?.name ?? '' });
      },
      isDone: (view) => hasProblem(view, LEDGER_EPG, 'DomainMissing'),
      command: TRACE_BOOKS_ARGS,
    },
    {
      text: "The network administrator adds the domain to the EPG, and a leaf learns the VM's MAC address.",
      applyChange: () => {
        fabric.linkEpg(LEDGER_EPG, DEFAULT_DOMAIN);
        const port = toPathDn([...RACK_LEAVES.Rack1], `${BOOKS_VM.node}_vpc`);
        fabric.learnEndpoint(LEDGER_EPG, BOOKS_VM.mac, { vlan: 103, paths: [port], ips: BOOKS_VM.addresses });
      },
      isDone: (view) => !hasProblem(view, LEDGER_EPG),
      command: TRACE_BOOKS_ARGS,
    },
    {
      text: `A second rack is added, with worker-2 and only ${LEDGER_EPG}. LLDP identifies each node's rack, and VMs on ${DB_EPG} are restricted to the first rack.`,
      applyChange: async () => {
        fabric.addAaep('Rack2');
        fabric.attach('Rack2', LEDGER_EPG, 103);
        await addWorker(fabric, cluster, { name: 'worker-2', rack: 'Rack2', port: 4 });
        await cluster.setMonitoredAaeps('Rack1', 'Rack2');
      },
      isDone: (view) =>
        findEpgNad(view, DB_EPG)?.nodes === 'worker-1' && listEpgNads(view, LEDGER_EPG).length === 2 && isHealthy(view),
    },
    {
      text: `${DB_EPG} is attached to Rack2 on VLAN 202, and Rack1 is retired. Its NADs keep their names and are rebound to Rack2.`,
      applyChange: async () => {
        fabric.attach('Rack2', DB_EPG, 202);
        for (const kind of ['VirtualMachineInstance', 'pods'] as const)
          await cluster.call('DELETE', paths[kind](BOOKS_VM.namespace));
        await cluster.call('DELETE', `/api/v1/nodes/${BOOKS_VM.node}`);
        await cluster.setMonitoredAaeps('Rack2');
      },
      isDone: (view) =>
        view.nads.length === 4 &&
        view.nads.every(({ aaep, nodes }) => aaep === 'Rack2' && nodes === 'any') &&
        isHealthy(view),
    },
  ];
}
