import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { KubernetesObject } from '@kubernetes/client-node';
import { parse, parseAllDocuments } from 'yaml';
import { resolveAssetPath } from '../runtime/assets.ts';

export const readManifest = (name: string): string => readFileSync(resolveAssetPath(`manifests/${name}`), 'utf8');

export const readManifestObjects = (name: string): KubernetesObject[] =>
  parseAllDocuments(readManifest(name)).map((document) => document.toJS() as KubernetesObject);

/** Reads the resources of a kustomization in `manifests/`, the common source of `provision` and the Helm chart. */
export function readKustomizeBase(directory = '.'): KubernetesObject[] {
  const { resources } = parse(readManifest(posix.join(directory, 'kustomization.yaml'))) as { resources: string[] };
  return resources.flatMap((name) => readManifestObjects(posix.join(directory, name)));
}
