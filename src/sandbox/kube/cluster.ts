import type { CoreV1Event, V1Condition, V1TokenRequestStatus } from '@kubernetes/client-node';
import type { Serialized } from '../../model/kubernetes.ts';
import { waitUntil } from '../wait.ts';
import { SandboxKubeApi, type SandboxObject } from './api.ts';
import type { Crd } from './crds.ts';
import { CRDS, MONITOR, MONITORS, NAMESPACES, paths } from './paths.ts';

export interface SandboxNad extends SandboxObject {
  spec: { config: string };
}

export type KubeEvent = SandboxObject & Required<Pick<CoreV1Event, 'type' | 'reason' | 'message' | 'involvedObject'>>;

export interface MonitorStatus {
  status?: string;
  observedGeneration?: number;
  inSync?: number;
  outOfSync?: number;
  conditions?: Serialized<V1Condition>[];
  problems?: { epg: string; aaep: string; namespace?: string; reason: string; message: string }[];
}

export const NETWORKS = 'k8s.v1.cni.cncf.io/networks';

const wrapInTemplate = (spec: object): object => ({ template: { spec } });

/** For each KubeVirt kind, wraps an instance spec in that kind's spec. */
const VM_SPECS = {
  VirtualMachineInstance: (spec: object) => spec,
  VirtualMachine: (spec: object) => ({ runStrategy: 'Halted', ...wrapInTemplate(spec) }),
  VirtualMachineInstanceReplicaSet: wrapInTemplate,
  VirtualMachinePool: (spec: object) => ({ virtualMachineTemplate: { spec: wrapInTemplate(spec) } }),
};
export type VmKind = keyof typeof VM_SPECS;
export const VM_KINDS = Object.keys(VM_SPECS) as VmKind[];

export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob'] as const;

/** The operations of a cluster administrator. */
export class SandboxCluster extends SandboxKubeApi {
  /** Creates or updates a CRD, and waits until it is served. */
  async installCrd(crd: Crd): Promise<void> {
    const { group, versions, names } = crd.spec;
    if (!(await this.tryCall('POST', CRDS, crd))) await this.call('PATCH', `${CRDS}/${crd.metadata.name}`, crd);
    const path = `/apis/${group}/${versions[0]?.name}/${names.plural}`;
    await waitUntil(() => this.call('GET', path).catch(() => false), `${path} to be served`);
  }

  async removeCrd({ metadata: { name } }: Crd): Promise<void> {
    await this.tryCall('DELETE', `${CRDS}/${name}`);
    await waitUntil(async () => !(await this.tryCall('GET', `${CRDS}/${name}`)), `the CRD ${name} to be deleted`);
  }

  async createNamespace(name: string): Promise<void> {
    await this.tryCall('POST', NAMESPACES, { metadata: { name } });
  }

  /** Deletes a namespace as the namespace controller would, but only the kinds in it that the daemon reads. */
  async removeNamespace(name: string): Promise<void> {
    if (!(await this.tryCall('DELETE', `${NAMESPACES}/${name}`))) return;
    const kinds = ['nads', 'pods', 'plans', 'networkMaps', ...WORKLOAD_KINDS, ...VM_KINDS] as const;
    await Promise.all(kinds.map((kind) => this.tryCall('DELETE', `${paths[kind](name)}?propagationPolicy=Background`)));
    const finalized = { apiVersion: 'v1', kind: 'Namespace', metadata: { name }, spec: { finalizers: [] } };
    await this.tryCall('PUT', `${NAMESPACES}/${name}/finalize`, finalized);
  }

  /** Creates the AaepMonitor, or replaces its `spec.aaeps`. */
  async setMonitoredAaeps(...aaeps: string[]): Promise<void> {
    if (await this.tryCall('PATCH', MONITOR, { spec: { aaeps } })) return;
    const metadata = { name: 'aaepmonitor' };
    await this.call('POST', MONITORS, {
      apiVersion: 'aci.attachmentmonitor/v1',
      kind: 'AaepMonitor',
      metadata,
      spec: { aaeps },
    });
  }

  async getMonitorStatus(): Promise<MonitorStatus> {
    return (await this.tryCall<{ status?: MonitorStatus }>('GET', MONITOR))?.status ?? {};
  }

  createPod(namespace: string, name: string, annotations: Record<string, string>): Promise<SandboxObject> {
    const spec = { containers: [{ name: 'app', image: 'app' }] };
    return this.call('POST', paths.pods(namespace), { metadata: { name, annotations }, spec });
  }

  createVm(
    namespace: string,
    name: string,
    networkName: string,
    kind: VmKind = 'VirtualMachine',
  ): Promise<SandboxObject> {
    const networks = [
      { name: 'default', pod: {} },
      { name: 'nic1', multus: { networkName } },
    ];
    const apiVersion = paths[kind]().split('/').slice(2, 4).join('/');
    return this.call('POST', paths[kind](namespace), {
      apiVersion,
      kind,
      metadata: { name },
      spec: VM_SPECS[kind]({ networks }),
    });
  }

  createWorkload(
    namespace: string,
    name: string,
    kind: (typeof WORKLOAD_KINDS)[number],
    networks: string,
  ): Promise<SandboxObject> {
    const labels = { app: name };
    const isBatch = kind.endsWith('Job');
    const template = {
      metadata: { labels, annotations: { [NETWORKS]: networks } },
      spec: { containers: [{ name: 'app', image: 'app' }], restartPolicy: isBatch ? 'Never' : 'Always' },
    };
    const workloadSpec = isBatch ? { template } : { template, selector: { matchLabels: labels } };
    const spec = kind === 'CronJob' ? { schedule: '0 0 * * *', jobTemplate: { spec: workloadSpec } } : workloadSpec;
    return this.call('POST', paths[kind](namespace), { metadata: { name }, spec });
  }

  /** Creates an MTV Plan and a NetworkMap of the same name that maps to `nad`. Requires the CRDs from `buildMtvCrds`. */
  async createPlan(namespace: string, name: string, nad: { namespace: string; name: string }): Promise<SandboxObject> {
    const commonFields = { apiVersion: 'forklift.konveyor.io/v1beta1', metadata: { name } };
    const map = [{ source: { name: 'port-group' }, destination: { type: 'multus', ...nad } }];
    await this.call('POST', paths.networkMaps(namespace), { ...commonFields, kind: 'NetworkMap', spec: { map } });
    const spec = { targetNamespace: nad.namespace, map: { network: { namespace, name } } };
    return this.call('POST', paths.plans(namespace), { ...commonFields, kind: 'Plan', spec });
  }

  createNad(metadata: SandboxObject['metadata'], config: string): Promise<SandboxNad> {
    const nad = { apiVersion: 'k8s.cni.cncf.io/v1', kind: 'NetworkAttachmentDefinition', metadata, spec: { config } };
    return this.call('POST', paths.nads(metadata.namespace), nad);
  }

  /** Returns a new token, and creates the service account first if it does not exist. */
  async createServiceAccountToken(namespace: string, name: string): Promise<string> {
    await this.tryCall('POST', paths.serviceAccounts(namespace), { metadata: { name } });
    const request = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: {} };
    const path = `${paths.serviceAccounts(namespace, name)}/token`;
    return (await this.call<{ status: Required<Pick<V1TokenRequestStatus, 'token'>> }>('POST', path, request)).status
      .token;
  }
}
