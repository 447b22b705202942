import type { V1PodCondition } from '@kubernetes/client-node';
import type { ProjectedClusterObject } from '../catalog/entry.ts';
import {
  type NetworkAttachment,
  parseAttachments,
  DEFAULT_NETWORK,
  isJsonForm,
  NETWORK_STATUS,
  NETWORKS,
  type POD,
} from '../catalog/workloads.ts';
import { listPodNadKeys } from '../cluster/consumers/references.ts';
import type { StringMap } from '../model/nad.ts';
import { MAX_NICS, type Nic, parseMac, type Workload } from '../model/observation/workload.ts';

type Condition = Partial<Pick<V1PodCondition, 'type' | 'status' | 'message'>>;

/** Returns the message of the condition with the given `type` and `status`, if there is one. */
export const findConditionMessage = (
  conditions: Condition[] | undefined,
  type: string,
  status: string,
): string | undefined =>
  conditions?.find((condition) => condition.type === type && condition.status === status)?.message || undefined;

export const createBlocker = (by: NonNullable<Workload['blocker']>['by'], message?: string): Workload['blocker'] =>
  message === undefined ? undefined : { by, message };

/** Resolves a `reference` of the form `[namespace/]name[@interface]` to `namespace/name`. */
export function parseNadReference(namespace: string, reference = ''): string | undefined {
  const [first = '', second] = reference.split('/').map((part) => (part.split('@')[0] ?? '').trim());
  const name = second ?? first;
  return name ? `${second !== undefined && first ? first : namespace}/${name}` : undefined;
}

/** Longer than any name or `namespace/name` that Kubernetes allows. */
const MAX_NAME_LENGTH = 320;
const MAX_ADDRESS_LENGTH = 64;
const MAX_ADDRESSES = 64;

const truncateText = (text: string, maxLength: number): string =>
  text.length > maxLength ? `${text.slice(0, maxLength)}...` : text;

/** Without these limits, the owner of a workload could make a command's output arbitrarily large. */
export const truncateNic = (nic: Nic): Nic => ({
  ...nic,
  name: truncateText(nic.name, MAX_NAME_LENGTH),
  nad: nic.nad && truncateText(nic.nad, MAX_NAME_LENGTH),
  addresses: nic.addresses.slice(0, MAX_ADDRESSES).map((address) => truncateText(address, MAX_ADDRESS_LENGTH)),
});

function parseNetworkRequests(annotation = ''): NetworkAttachment[] {
  if (isJsonForm(annotation)) return parseAttachments(annotation);
  return annotation ? annotation.split(',').map((name) => ({ name, interface: name.split('@')[1]?.trim() })) : [];
}

/** Returns the attached interfaces, which editing the networks annotation does not change, then those that are only requested. */
function parsePodNics(namespace: string, annotations: StringMap): Pick<Workload, 'nics' | 'omittedNicCount'> {
  const defaultNetwork = annotations[DEFAULT_NETWORK];
  const defaults = defaultNetwork ? listPodNadKeys(namespace, { [DEFAULT_NETWORK]: defaultNetwork }) : [];
  const [requests, statuses] = [
    parseNetworkRequests(annotations[NETWORKS]),
    parseAttachments(annotations[NETWORK_STATUS]),
  ];
  const requested = requests.slice(0, MAX_NICS).flatMap((request, index): Nic[] => {
    const nad = parseNadReference(request.namespace || namespace, request.name);
    // Multus numbers the interfaces that have no name.
    const name = request.interface || `net${index + 1}`;
    return nad ? [{ name, nad, mac: parseMac(request.mac), addresses: [], link: 'up' }] : [];
  });
  const attached = statuses.slice(0, MAX_NICS).map((status, index): Nic => {
    const key = parseNadReference(namespace, status.name) ?? '';
    const isRequested = defaults.includes(key) || requested.some(({ nad }) => nad === key);
    const nad = key && (isRequested || (!status.default && status.name?.includes('/'))) ? key : undefined;
    const name = status.interface || (requested.find((nic) => nic.nad === nad)?.name ?? `net${index}`);
    return { name, nad, mac: parseMac(status.mac), addresses: status.ips ?? [], link: 'up' };
  });
  const unattached = requested.filter(({ nad }) => !attached.some((nic) => nic.nad === nad));
  const defaultNics: Nic[] = defaults[0]
    ? [{ name: 'eth0', nad: defaults[0], mac: undefined, addresses: [], link: 'up' }]
    : [];
  const nics: Nic[] =
    attached.length === 0
      ? [...defaultNics, ...requested]
      : [...attached, ...unattached.map((nic): Nic => ({ ...nic, link: 'unplugged' }))];
  const omittedNicCount = Math.max(MAX_NICS, nics.length, requests.length, statuses.length) - MAX_NICS;
  return { nics: nics.slice(0, MAX_NICS).map(truncateNic), omittedNicCount };
}

export function toPod({ metadata, spec, status }: ProjectedClusterObject<typeof POD>): Workload {
  const { namespace = '', name = '', annotations = {}, creationTimestamp = '', ownerReferences } = metadata ?? {};
  return {
    kind: 'Pod',
    namespace,
    name,
    state: status?.phase ?? 'Pending',
    node: spec?.nodeName,
    targetNode: undefined,
    attachedAt: Date.parse(creationTimestamp),
    ...parsePodNics(namespace, annotations),
    blocker: createBlocker('scheduler', findConditionMessage(status?.conditions, 'PodScheduled', 'False')),
    launcherPods: [],
    requestedResources: spec?.containers?.flatMap(({ resources }) => Object.keys(resources?.requests ?? {})),
    instance: ownerReferences?.find(({ kind }) => kind === 'VirtualMachineInstance')?.name,
  };
}
