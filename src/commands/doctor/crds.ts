import { readFileSync } from 'node:fs';
import type { V1CustomResourceDefinition, V1JSONSchemaProps } from '@kubernetes/client-node';
import { parse } from 'yaml';
import type { KubeApi } from '../../cluster/access/api.ts';
import { getCrdRef } from '../../cluster/objects/monitor.ts';
import { NAD_CRD } from '../../cluster/objects/nads.ts';
import { formatList } from '../../model/list.ts';
import { MONITOR_CRD } from '../../model/monitor.ts';
import { resolveAssetPath } from '../../runtime/assets.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { type CheckOutput, buildFailOutput, buildPassOutput, buildWarnOutput } from '../../checks/check.ts';
import { APPLY_REMEDIATION } from './installation.ts';

/** client-node types `items` as `any`, and renames the `x-kubernetes-*` JSON properties. */
interface Schema extends Pick<V1JSONSchemaProps, 'additionalProperties'> {
  properties?: Record<string, Schema>;
  items?: Schema;
  'x-kubernetes-preserve-unknown-fields'?: V1JSONSchemaProps['x_kubernetes_preserve_unknown_fields'];
}

type Crd = Pick<V1CustomResourceDefinition, 'spec'>;

const getV1Schema = (crd: Crd): Schema =>
  crd.spec.versions.find(({ name }) => name === 'v1')?.schema?.openAPIV3Schema ?? {};

/** Finds the paths in `expected` that the API server prunes under the `installed` schema. */
function findPrunedFields(expected: Schema, installed: Schema, path = ''): string[] {
  if (expected.items && installed.items) return findPrunedFields(expected.items, installed.items, path);
  const preservesUnknownFields: unknown =
    installed['x-kubernetes-preserve-unknown-fields'] || installed.additionalProperties;
  return Object.entries(expected.properties ?? {}).flatMap(([name, schema]) => {
    const installedProperty = installed.properties?.[name];
    if (installedProperty) return findPrunedFields(schema, installedProperty, `${path}${name}.`);
    return preservesUnknownFields ? [] : [path + name];
  });
}

function checkMonitorCrd(installed: Crd): CheckOutput[] {
  const expected = parse(readFileSync(resolveAssetPath('manifests/crd.yaml'), 'utf8')) as Crd;
  const prunedFields = findPrunedFields(getV1Schema(expected), getV1Schema(installed));
  const prunedSpecFields = prunedFields.filter((path) => path.startsWith('spec'));
  const checks: CheckOutput[] = [];
  if (prunedSpecFields.length > 0) {
    const detail = `${MONITOR_CRD} is older or Cisco's, and silently drops ${formatList(prunedSpecFields)}.`;
    checks.push(buildFailOutput('CRDs', detail, `${APPLY_REMEDIATION} Then apply the monitor again.`));
  }
  if (prunedFields.includes('status.conditions')) {
    checks.push(
      buildWarnOutput(
        'CRDs',
        `${MONITOR_CRD} is not vmm-lite's, and drops the monitor's Ready and problems.`,
        APPLY_REMEDIATION,
      ),
    );
  }
  return checks;
}

export async function checkCrds(api: KubeApi): Promise<CheckOutput[]> {
  const [nadCrd, monitorCrd] = await awaitAllThenThrow([
    api.find(getCrdRef(NAD_CRD)),
    api.find<Crd>(getCrdRef(MONITOR_CRD)),
  ]);
  const checks = [
    ...(nadCrd ? [] : [buildFailOutput('CRDs', `${NAD_CRD} is not installed.`, 'Install Multus.')]),
    ...(monitorCrd
      ? checkMonitorCrd(monitorCrd)
      : [buildFailOutput('CRDs', `${MONITOR_CRD} is not installed.`, APPLY_REMEDIATION)]),
  ];
  return checks.length > 0 ? checks : [buildPassOutput('CRDs', 'The NAD and AaepMonitor CRDs are installed.')];
}
