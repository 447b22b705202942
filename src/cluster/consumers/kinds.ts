import { buildApiPath } from '../../catalog/entry.ts';
import type { ConsumerKind } from '../../model/usage.ts';
import type { ClusterReader, KubeApi, KubeObject, ListOptions } from '../access/api.ts';
import { hasStatus } from '../access/error.ts';
import {
  projectPod,
  getValueAtPath,
  getArrayAtPath,
  listPodNadKeys,
  listTemplateNadKeys,
  listVmNadKeys,
  getStringAtPath,
} from './references.ts';

/** A NetworkMap is not a consumer itself; it determines which NADs a Plan uses. */
export type SearchedKind = ConsumerKind | 'NetworkMap';

interface KindDescriptor extends Pick<ListOptions, 'query' | 'metadataOnly' | 'pageMiB' | 'projectItem'> {
  /** Each API version serves the same objects; the first that exists is used. */
  apiPrefixes: string[];
  plural: string;
  /** True for a third-party CRD, which may not be installed. */
  isOptional?: boolean;
  listNadKeys?: (namespace: string, object: KubeObject) => string[];
  isFinished?: (object: KubeObject) => boolean;
}

const TERMINAL_PHASES = ['Succeeded', 'Failed'];
const TEMPLATE_PATH = ['spec', 'template'];
const KUBEVIRT_API_PREFIXES = ['/apis/kubevirt.io/v1'];
const FORKLIFT = { apiPrefixes: ['/apis/forklift.konveyor.io/v1beta1'], isOptional: true };

const hasCondition = (object: KubeObject, ...types: string[]): boolean =>
  getArrayAtPath(object, ['status', 'conditions']).some(
    (condition) =>
      types.includes(getStringAtPath(condition, ['type']) ?? '') && getValueAtPath(condition, ['status']) === 'True',
  );

const defineVmKind = (apiPrefixes: string[], plural: string, specPath: string[]): KindDescriptor => ({
  apiPrefixes,
  plural,
  isOptional: true,
  listNadKeys: (namespace, object) => listVmNadKeys(namespace, object, specPath),
});

const defineWorkloadKind = (group: string, plural: string, templatePath = TEMPLATE_PATH): KindDescriptor => ({
  apiPrefixes: [`/apis/${group}/v1`],
  plural,
  listNadKeys: (namespace, object) => listTemplateNadKeys(namespace, getValueAtPath(object, templatePath)),
});

export const KIND_DESCRIPTORS: Record<SearchedKind, KindDescriptor> = {
  Pod: {
    apiPrefixes: ['/api/v1'],
    plural: 'pods',
    query: { fieldSelector: TERMINAL_PHASES.map((phase) => `status.phase!=${phase}`).join(',') },
    metadataOnly: true,
    // This list dominates the latency of a NAD deletion.
    pageMiB: 8,
    projectItem: projectPod,
    listNadKeys: (namespace, { metadata }) => listPodNadKeys(namespace, metadata.annotations),
    isFinished: (pod) => TERMINAL_PHASES.includes(getStringAtPath(pod, ['status', 'phase']) ?? ''),
  },
  VirtualMachine: defineVmKind(KUBEVIRT_API_PREFIXES, 'virtualmachines', [...TEMPLATE_PATH, 'spec']),
  VirtualMachineInstance: defineVmKind(KUBEVIRT_API_PREFIXES, 'virtualmachineinstances', ['spec']),
  VirtualMachineInstanceReplicaSet: defineVmKind(KUBEVIRT_API_PREFIXES, 'virtualmachineinstancereplicasets', [
    ...TEMPLATE_PATH,
    'spec',
  ]),
  VirtualMachinePool: defineVmKind(
    ['/apis/pool.kubevirt.io/v1beta1', '/apis/pool.kubevirt.io/v1alpha1'],
    'virtualmachinepools',
    ['spec', 'virtualMachineTemplate', ...TEMPLATE_PATH, 'spec'],
  ),
  Deployment: defineWorkloadKind('apps', 'deployments'),
  StatefulSet: defineWorkloadKind('apps', 'statefulsets'),
  DaemonSet: defineWorkloadKind('apps', 'daemonsets'),
  CronJob: defineWorkloadKind('batch', 'cronjobs', ['spec', 'jobTemplate', ...TEMPLATE_PATH]),
  Job: { ...defineWorkloadKind('batch', 'jobs'), isFinished: (job) => hasCondition(job, 'Complete', 'Failed') },
  Plan: {
    ...FORKLIFT,
    plural: 'plans',
    isFinished: (plan) => getValueAtPath(plan, ['spec', 'archived']) === true || hasCondition(plan, 'Succeeded'),
  },
  NetworkMap: { ...FORKLIFT, plural: 'networkmaps' },
};

export const SEARCHED_KINDS = Object.keys(KIND_DESCRIPTORS) as SearchedKind[];
export const CONSUMER_KINDS = SEARCHED_KINDS.filter((kind) => kind !== 'NetworkMap');

export interface ListKindOptions {
  namespace?: string;
  /** Called on the first page with the path that serves the kind and the list's resourceVersion. */
  onFirstPage?: (path: string, version: string) => void;
  signal?: AbortSignal | undefined;
}

/** Calls `visit` for each object of `kind`. An optional kind that is not installed is treated as empty. */
export async function listConsumerKind(
  api: ClusterReader,
  kind: SearchedKind,
  visit: (object: KubeObject) => void,
  { namespace, onFirstPage, signal }: ListKindOptions,
): Promise<void> {
  const { apiPrefixes, plural, query, metadataOnly, pageMiB, projectItem, isOptional } = KIND_DESCRIPTORS[kind];
  for (const prefix of apiPrefixes) {
    const ref = { api: prefix, plural, namespace };
    try {
      await api.list(ref, visit, {
        query,
        metadataOnly,
        pageMiB,
        projectItem,
        onVersion: (version) => onFirstPage?.(buildApiPath(ref), version),
        signal,
      });
      return;
    } catch (error) {
      if (!isOptional || !hasStatus(error, 404)) throw error;
    }
  }
}

export async function findObject(
  api: KubeApi,
  kind: SearchedKind,
  key: string,
  signal?: AbortSignal,
): Promise<KubeObject | undefined> {
  const [namespace, name] = key.split('/').map(encodeURIComponent);
  for (const prefix of KIND_DESCRIPTORS[kind].apiPrefixes) {
    const object = await api.find(`${prefix}/namespaces/${namespace}/${KIND_DESCRIPTORS[kind].plural}/${name}`, signal);
    if (object) return object;
  }
  return undefined;
}
