import type { V1PodCondition } from '@kubernetes/client-node';
import { isRecord, parseJson } from '../model/json.ts';
import { defineClusterKind } from './entry.ts';
import { conditionStatus, CORE_API, WORKLOAD_METADATA as metadata } from './metadata.ts';
import {
  address,
  type Projection,
  projectShape,
  type Field,
  projectBoolean,
  link,
  mac,
  nad,
  namespace,
  node,
  defineEnumField,
  defineMapField,
  digits,
  freeText,
  resource,
  time,
  workload,
} from './shape.ts';

export const NETWORKS = 'k8s.v1.cni.cncf.io/networks';
export const DEFAULT_NETWORK = 'v1.multus-cni.io/default-network';
export const NETWORK_STATUS = 'k8s.v1.cni.cncf.io/network-status';

const ATTACHMENT = { name: nad, namespace, interface: link, mac, ips: [address], default: projectBoolean } as const;

/** One entry of a pod's network annotations. */
export type NetworkAttachment = Projection<typeof ATTACHMENT>;

export const isJsonForm = (annotation: string): boolean => /[[{"]/.test(annotation);

/** Multus uses Go's JSON decoder, which matches keys case-insensitively. */
const toLowerCaseKeys = (item: object): object =>
  Object.keys(item).every((key) => key === key.toLowerCase())
    ? item
    : Object.fromEntries(Object.entries(item).map(([key, value]) => [key.toLowerCase(), value]));

export const parseAttachments = (annotation: string | undefined): NetworkAttachment[] =>
  projectShape([parseJson(annotation)].flat().filter(isRecord).map(toLowerCaseKeys), [ATTACHMENT])?.filter(
    ({ name }) => name,
  ) ?? [];

/** The JSON form can carry arguments for a plugin, which are dropped. */
const projectNetworks: Field<string> = (value, anonymizer) => {
  if (typeof value !== 'string') return undefined;
  if (isJsonForm(value)) return JSON.stringify(projectShape(parseAttachments(value), [ATTACHMENT], anonymizer));
  return anonymizer ? projectShape(value.split(','), [nad], anonymizer)?.join() : value;
};

const annotations = {
  [NETWORKS]: projectNetworks,
  [NETWORK_STATUS]: projectNetworks,
  [DEFAULT_NETWORK]: projectNetworks,
};

const MAX_MESSAGE_LENGTH = 1024;
/** Retains the end of a long message, where the kubelet puts the cause. */
const projectMessage: Field<string> = (value, anonymizer) =>
  freeText(
    typeof value === 'string' && value.length > MAX_MESSAGE_LENGTH ? `...${value.slice(-MAX_MESSAGE_LENGTH)}` : value,
    anonymizer,
  );

/** Retains only the conditions of the space-separated `types`. */
function defineConditionsField(types: string): Field<Partial<Pick<V1PodCondition, 'type' | 'status' | 'message'>>[]> {
  const [knownTypes, shape] = [
    types.split(' '),
    [{ type: defineEnumField(types), status: conditionStatus, message: projectMessage }] as const,
  ];
  const isKnown = (item: unknown): boolean => isRecord(item) && knownTypes.includes(String(item.type));
  return (value, anonymizer) =>
    Array.isArray(value) ? projectShape(value.filter(isKnown), shape, anonymizer) : undefined;
}

const phase = defineEnumField('Pending Scheduling Scheduled Running Succeeded Failed Unknown WaitingForSync');

/** Only an extended resource has a domain in its name. */
const extendedResources = defineMapField((key) => (key.includes('/') ? [resource, digits] : undefined));

export const POD = defineClusterKind(CORE_API, 'pods', {
  metadata: { ...metadata, annotations },
  spec: { nodeName: node, containers: [{ resources: { requests: extendedResources } }] },
  status: { phase, conditions: defineConditionsField('PodScheduled') },
});

/** The kubelet event for a pod that could not be attached to its networks. */
export const ATTACH_FAILURE = defineClusterKind(
  CORE_API,
  'events',
  {
    metadata: { name: workload, namespace, creationTimestamp: time },
    involvedObject: { name: workload },
    reason: defineEnumField('FailedCreatePodSandBox'),
    lastTimestamp: time,
    message: projectMessage,
  },
  { selector: 'reason=FailedCreatePodSandBox' },
);

const KUBEVIRT = '/apis/kubevirt.io/v1';
const linkState = defineEnumField('up down absent');

const INSTANCE_SPEC = {
  networks: [{ name: link, multus: { networkName: nad } }],
  domain: { devices: { interfaces: [{ name: link, macAddress: mac, state: linkState }] } },
} as const;
const VM_SPEC = { template: { spec: INSTANCE_SPEC } };

export const VM = defineClusterKind(KUBEVIRT, 'virtualmachines', {
  metadata,
  spec: VM_SPEC,
  status: {
    printableStatus:
      defineEnumField(`Stopped Provisioning Starting Running Paused Stopping Terminating CrashLoopBackOff Migrating
      Unknown ErrorUnschedulable ErrImagePull ImagePullBackOff ErrorPvcNotFound DataVolumeError WaitingForVolumeBinding
      WaitingForReceiver`),
    conditions: defineConditionsField('Failure'),
  },
});

export const VM_INSTANCE = defineClusterKind(KUBEVIRT, 'virtualmachineinstances', {
  metadata,
  spec: INSTANCE_SPEC,
  status: {
    phase,
    nodeName: node,
    conditions: defineConditionsField('Paused PodScheduled Synchronized'),
    migrationState: { targetNode: node, startTimestamp: time, completed: projectBoolean, failed: projectBoolean },
    interfaces: [{ name: link, podInterfaceName: link, mac, ipAddress: address, ipAddresses: [address], linkState }],
  },
});

const POD_SPEC = { template: { metadata: { annotations } } };
const MTV = '/apis/forklift.konveyor.io/v1beta1';

/** The other kinds that can reference a NAD. */
export const OTHER_CONSUMER_KINDS = [
  defineClusterKind(KUBEVIRT, 'virtualmachineinstancereplicasets', { metadata, spec: VM_SPEC }),
  ...['v1beta1', 'v1alpha1'].map((version) =>
    defineClusterKind(`/apis/pool.kubevirt.io/${version}`, 'virtualmachinepools', {
      metadata,
      spec: { virtualMachineTemplate: { spec: VM_SPEC } },
    }),
  ),
  ...['deployments', 'statefulsets', 'daemonsets'].map((plural) =>
    defineClusterKind('/apis/apps/v1', plural, { metadata, spec: POD_SPEC }),
  ),
  defineClusterKind('/apis/batch/v1', 'jobs', {
    metadata,
    spec: POD_SPEC,
    status: { conditions: defineConditionsField('Complete Failed') },
  }),
  defineClusterKind('/apis/batch/v1', 'cronjobs', { metadata, spec: { jobTemplate: { spec: POD_SPEC } } }),
  defineClusterKind(MTV, 'plans', {
    metadata,
    spec: {
      archived: projectBoolean,
      targetNamespace: namespace,
      map: { network: { name: workload, namespace } },
      transferNetwork: { name: nad, namespace },
    },
    status: { conditions: defineConditionsField('Succeeded') },
  }),
  defineClusterKind(MTV, 'networkmaps', {
    metadata,
    spec: { map: [{ destination: { type: defineEnumField('multus pod ignored'), name: nad, namespace } }] },
  }),
];
