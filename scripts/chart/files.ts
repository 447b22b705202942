import { readFileSync } from 'node:fs';
import type { KubernetesObject } from '@kubernetes/client-node';
import { parse, stringify } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { readKustomizeBase, readManifest, readManifestObjects } from '../../src/install/base.ts';
import { toYaml } from '../../src/install/config-map.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../src/model/settings.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { KEEP_ANNOTATIONS, buildMonitorCrd } from './crd.ts';
import { buildValuesSchema } from './schema.ts';

const GENERATED_HEADER = '# Written by `npm run chart`. Do not edit.\n';
/** The pages whose commands contain the current version. */
const VERSIONED_PAGES = ['README.md', 'docs/install.md', 'docs/switching.md', 'docs/releasing.md'];
const PRETTIER_YAML_OPTIONS = {
  version: '1.1',
  lineWidth: 0,
  aliasDuplicateObjects: false,
  singleQuote: true,
} as const;
/** An uninstall must not delete the namespace, and the private key is in a Secret that the user manages. */
const EXCLUDED_KINDS = ['Namespace', 'Secret', 'CustomResourceDefinition'];

/**
 * Helm can create the monitor only if the CRD is installed first, from `crds/`, but it upgrades only templates. A
 * template therefore repeats the CRD, and this metadata lets the release adopt the object that `crds/` created.
 */
function addHelmOwnership(crd: KubernetesObject): KubernetesObject {
  const { labels, annotations } = crd.metadata ?? {};
  const release = { 'meta.helm.sh/release-name': INSTALL_NAME, 'meta.helm.sh/release-namespace': INSTALL_NAMESPACE };
  const metadata = {
    ...crd.metadata,
    annotations: { ...annotations, ...release },
    labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
  };
  return { ...crd, metadata };
}

function buildDashboardConfigMap(): object {
  const [{ name, namespace, files, options }] = parse(readManifest('monitoring/kustomization.yaml')).configMapGenerator;
  const [key, file] = files[0].split('=');
  const data = { [key]: readManifest(`monitoring/${file}`) };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace, labels: options.labels }, data };
}

/** Returns the file at `path` with the matches of `pattern` replaced by the version in package.json. */
function replaceVersion(path: string, pattern: RegExp): string {
  const text = readFileSync(resolveAssetPath(path), 'utf8');
  if (!text.match(pattern)) throw new Error(`${path} has no version that matches ${pattern}`);
  return text.replace(pattern, manifest.version);
}

/** Returns file contents by project-relative path. */
export const generateSourceFiles = (): Record<string, string> => ({
  Dockerfile: replaceVersion('Dockerfile', /(?<=^ARG VERSION=).*/m),
  'manifests/deployment.yaml': replaceVersion('manifests/deployment.yaml', /(?<= image: \S+\/vmm-lite:).*/),
  ...Object.fromEntries(VERSIONED_PAGES.map((page) => [page, replaceVersion(page, /(?<=vmm-lite[:-])\d+\.\d+\.\d+/g)])),
  'manifests/crd.yaml': GENERATED_HEADER + stringify(buildMonitorCrd(), PRETTIER_YAML_OPTIONS),
});

/** Returns file contents by project-relative path. They are copies, as a chart cannot read outside its directory. */
export function generateChartFiles(): Record<string, string> {
  const crd = buildMonitorCrd();
  const { name, description, version } = manifest;
  const objects = {
    base: readKustomizeBase().filter(({ kind = '' }) => !EXCLUDED_KINDS.includes(kind)),
    keepAnnotations: KEEP_ANNOTATIONS,
    networkPolicy: readManifestObjects('network-policy.yaml')[0],
    monitoring: readKustomizeBase('monitoring'),
    dashboard: buildDashboardConfigMap(),
  };
  return {
    'manifests/chart/Chart.yaml':
      GENERATED_HEADER + toYaml({ apiVersion: 'v2', name, description, version, appVersion: version }),
    'manifests/chart/crds/aaepmonitors.yaml': GENERATED_HEADER + toYaml(addHelmOwnership(crd)),
    'manifests/chart/objects.yaml': GENERATED_HEADER + toYaml(objects),
    'manifests/chart/values.schema.json': `${JSON.stringify(buildValuesSchema(crd), null, 2)}\n`,
  };
}
