import { isRecord, parseJson } from '../../model/json.ts';
import { buildNadKey, type StringMap } from '../../model/nad.ts';
import type { KubeObject } from '../access/api.ts';

// These fields are unvalidated. A malformed reference yields no NAD; an ambiguous one yields every candidate.

const NETWORKS_ANNOTATION = 'k8s.v1.cni.cncf.io/networks';
const DEFAULT_NETWORK_ANNOTATION = 'v1.multus-cni.io/default-network';
const NETWORK_STATUS_ANNOTATION = 'k8s.v1.cni.cncf.io/network-status';
const POD_ANNOTATIONS = [NETWORKS_ANNOTATION, DEFAULT_NETWORK_ANNOTATION, NETWORK_STATUS_ANNOTATION];

/** Parses `[namespace/]name[@interface]`. */
function parseTextReference(text: string, defaultNamespaces: readonly string[]): string[] {
  const [first = '', second] = text.split('/').map((part) => (part.split('@')[0] ?? '').trim());
  const name = second ?? first;
  const namespaces = second !== undefined && first ? [first] : defaultNamespaces;
  return name ? namespaces.map((namespace) => buildNadKey(namespace, name)) : [];
}

/** Multus parses JSON with Go, which matches keys case-insensitively. */
function parseJsonReferences(text: string | undefined, defaultNamespaces: readonly string[]): string[] {
  if (!text) return [];
  const items: unknown[] = [parseJson(text)].flat();
  return items.filter(isRecord).flatMap((item) => {
    const getFieldValues = (upperCaseKey: string): string[] =>
      Object.entries(item).flatMap(([key, value]) =>
        key.toUpperCase() === upperCaseKey && typeof value === 'string' && value ? value : [],
      );
    const namespaces = getFieldValues('NAMESPACE');
    return getFieldValues('NAME').flatMap((name) =>
      parseTextReference(name, namespaces.length > 0 ? namespaces : defaultNamespaces),
    );
  });
}

function parseNetworkSelection(text: string | undefined, defaultNamespaces: readonly string[]): string[] {
  if (!text) return [];
  return /[[{"]/.test(text)
    ? parseJsonReferences(text, defaultNamespaces)
    : text.split(',').flatMap((item) => parseTextReference(item, defaultNamespaces));
}

/** Returns the NADs that a pod requests or is attached to, as `namespace/name`. */
export function listPodNadKeys(namespace: string, annotations: StringMap = {}): string[] {
  return [
    ...parseNetworkSelection(annotations[NETWORKS_ANNOTATION], [namespace]),
    ...parseNetworkSelection(annotations[DEFAULT_NETWORK_ANNOTATION], ['kube-system', namespace]),
    ...parseJsonReferences(annotations[NETWORK_STATUS_ANNOTATION], [namespace]),
  ];
}

/** Reduces a pod to the metadata fields that determine which NADs it uses. */
export function projectPod({ metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp, annotations: allAnnotations } = metadata;
  let annotations: Record<string, string> | undefined;
  for (const key of POD_ANNOTATIONS)
    if (allAnnotations?.[key] !== undefined) (annotations ??= {})[key] = allAnnotations[key];
  return { metadata: { name, namespace, uid, resourceVersion, creationTimestamp, annotations } };
}

export const getValueAtPath = (value: unknown, path: readonly string[]): unknown =>
  path.reduce((current, key) => (isRecord(current) ? current[key] : undefined), value);

/** Returns the NADs of a KubeVirt object whose instance spec is at `specPath`. */
export function listVmNadKeys(namespace: string, object: unknown, specPath: readonly string[]): string[] {
  return getArrayAtPath(object, [...specPath, 'networks']).flatMap((network) => {
    const name = getValueAtPath(network, ['multus', 'networkName']);
    return typeof name === 'string' ? parseTextReference(name, [namespace]) : [];
  });
}

/** Returns the NADs that pods created from `template` will request. */
export function listTemplateNadKeys(namespace: string, template: unknown): string[] {
  const getAnnotation = (key: string): string => getStringAtPath(template, ['metadata', 'annotations', key]) ?? '';
  return listPodNadKeys(namespace, {
    [NETWORKS_ANNOTATION]: getAnnotation(NETWORKS_ANNOTATION),
    [DEFAULT_NETWORK_ANNOTATION]: getAnnotation(DEFAULT_NETWORK_ANNOTATION),
  });
}

export function getStringAtPath(value: unknown, path: readonly string[]): string | undefined {
  const found = getValueAtPath(value, path);
  return typeof found === 'string' && found !== '' ? found : undefined;
}

export function getArrayAtPath(value: unknown, path: readonly string[]): unknown[] {
  const found = getValueAtPath(value, path);
  return Array.isArray(found) ? found : [];
}

/** Converts an MTV object reference to `namespace/name` keys: one per default namespace if it has none. */
export function parseObjectReference(reference: unknown, defaultNamespaces: readonly string[]): string[] {
  const [name, namespace] = [getStringAtPath(reference, ['name']), getStringAtPath(reference, ['namespace'])];
  return name ? parseTextReference(name, namespace ? [namespace] : defaultNamespaces) : [];
}
