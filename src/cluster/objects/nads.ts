import { buildApiPath } from '../../catalog/entry.ts';
import type { Action, NadEvent } from '../../model/action.ts';
import { KEY, MANAGER, type Nad, type StringMap } from '../../model/nad.ts';
import { toBoundedNad } from '../../model/nad-limits.ts';
import { truncateToBytes, LIMITS } from '../../runtime/limits.ts';
import { escapeUnprintable } from '../../runtime/text.ts';
import type { KubeApi, KubeObject } from '../access/api.ts';
import type { Resource } from '../watches/watch-cache.ts';

const NAD_TYPE_META = { apiVersion: 'k8s.cni.cncf.io/v1', kind: 'NetworkAttachmentDefinition' };
export const NAD_CRD = 'network-attachment-definitions.k8s.cni.cncf.io';

export interface RawNad extends KubeObject {
  spec?: { config?: unknown };
}

const NADS_REF = { api: `/apis/${NAD_TYPE_META.apiVersion}`, plural: 'network-attachment-definitions' };
export const getNadsPath = (namespace: string): string => buildApiPath({ ...NADS_REF, namespace });

export const hasManagedByAnnotation = ({ metadata }: RawNad): boolean =>
  metadata.annotations?.[KEY.managedBy] === MANAGER;

export const NADS: Resource<Nad, RawNad> = {
  ref: NADS_REF,
  crd: NAD_CRD,
  parse(raw) {
    const {
      namespace = '',
      name,
      uid,
      resourceVersion,
      deletionTimestamp,
      labels = {},
      annotations = {},
    } = raw.metadata;
    return toBoundedNad({
      namespace,
      name,
      uid,
      resourceVersion,
      deleting: deletionTimestamp !== undefined,
      labels,
      annotations,
      config: typeof raw.spec?.config === 'string' ? raw.spec.config : '',
    });
  },
  isEquivalent: (a, b) => a.resourceVersion === b.resourceVersion,
};

function buildMergePatch(before: StringMap, after: StringMap): Record<string, string | null> {
  const keys = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  return Object.fromEntries(keys.map((key) => [key, after[key] ?? null]));
}

/**
 * Writes only if the NAD is unchanged since planning; otherwise the API server returns HTTP 404 or 409.
 * Returns the stored NAD, or `undefined` if it was deleted.
 */
export async function writeNad(api: KubeApi, action: Action, signal?: AbortSignal): Promise<RawNad | undefined> {
  if (action.action === 'create') {
    const { namespace, name, labels, annotations, config } = action.after;
    const body = { ...NAD_TYPE_META, metadata: { namespace, name, labels, annotations }, spec: { config } };
    return api.send<RawNad>({ method: 'POST', path: getNadsPath(namespace), body, signal });
  }
  const { before } = action;
  const path = `${getNadsPath(before.namespace)}/${before.name}`;
  const { uid, resourceVersion } = before;
  if (action.action === 'delete') {
    const response = await api.send<RawNad>({
      method: 'DELETE',
      path,
      body: { preconditions: { uid, resourceVersion } },
      signal,
    });
    return response.kind === NAD_TYPE_META.kind && response.metadata.deletionTimestamp ? response : undefined;
  }
  const { after } = action;
  const [labels, annotations] = [
    buildMergePatch(before.labels, after.labels),
    buildMergePatch(before.annotations, after.annotations),
  ];
  const spec = after.config === before.config ? undefined : { config: after.config };
  return api.send<RawNad>({
    method: 'PATCH',
    path,
    body: { metadata: { resourceVersion, labels, annotations }, spec },
    signal,
  });
}

export async function recordEvent(
  api: KubeApi,
  { namespace, name, uid }: Pick<Nad, 'namespace' | 'name' | 'uid'>,
  event: NadEvent,
  signal?: AbortSignal,
): Promise<void> {
  const now = new Date().toISOString();
  const body = {
    metadata: { namespace, generateName: `${name}-` },
    involvedObject: { ...NAD_TYPE_META, namespace, name, uid },
    ...event,
    message: truncateToBytes(escapeUnprintable(event.message), LIMITS.eventBytes),
    source: { component: 'vmm-lite' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await api.send({ method: 'POST', path: `/api/v1/namespaces/${namespace}/events`, body, signal });
}
