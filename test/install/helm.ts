import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments } from 'yaml';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import type { Workspace } from '../../src/sandbox/workspace.ts';

export const CHART = resolveAssetPath('manifests/chart');
/** The chart as released. Never regenerate it, since every later release must upgrade from it. */
export const RELEASED_CHART = fileURLToPath(new URL('fixtures/chart-0.1.0.tar.gz', import.meta.url));

/** Runs helm until it exits. By default `kubeconfig` is a nonexistent file, so helm has no cluster. */
export async function runHelm(workspace: Workspace, args: string[], kubeconfig = workspace.path('none')) {
  const env = { HOME: workspace.dir, KUBECONFIG: kubeconfig };
  const child = workspace.spawn(await findProgram('helm'), args, { env, cwd: workspace.dir });
  await child.exited;
  return child;
}

/** Writes a parent chart that has vmm-lite as a dependency, with `values` for it. Returns its directory. */
export function writeParentChart(workspace: Workspace, values: object) {
  cpSync(CHART, workspace.path('parent/charts/vmm-lite'), { recursive: true });
  const dependencies = [{ name: 'vmm-lite', version: '*', condition: 'vmm-lite.enabled' }];
  workspace.write(
    'parent/Chart.yaml',
    JSON.stringify({ apiVersion: 'v2', name: 'site', version: '1.0.0', dependencies }),
  );
  const parentValues = { global: { region: 'north' }, 'vmm-lite': { enabled: true, ...values } };
  workspace.write('parent/values.yaml', JSON.stringify(parentValues));
  return workspace.path('parent');
}

/** Indexes manifests by `Kind/name`, parsed as YAML 1.1 like kubectl. Duplicates fail, as in Argo CD. */
export function indexManifestsByName(manifests: string) {
  const objects = parseAllDocuments(manifests, { version: '1.1' }).map((document) => document.toJS());
  const entries = objects.filter(Boolean).map((object) => [`${object.kind}/${object.metadata.name}`, object]);
  const objectsByName = Object.fromEntries(entries);
  assert.deepEqual(
    entries.map(([name]) => name),
    Object.keys(objectsByName),
  );
  return objectsByName;
}
