import { readFileSync } from 'node:fs';
import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { parse } from 'yaml';
import type { ObjectMetadata } from '../../model/kubernetes.ts';
import { resolveAssetPath } from '../../runtime/assets.ts';

export interface Crd extends Required<Pick<V1CustomResourceDefinition, 'apiVersion' | 'kind' | 'spec'>> {
  metadata: ObjectMetadata;
}

const OPEN_OBJECT_SCHEMA = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** Builds a CRD with the real CRD's `names` that accepts any spec and status, unless `properties` overrides them. */
export function buildStubCrd(
  group: string,
  names: Crd['spec']['names'],
  { versions = ['v1'], scope = 'Namespaced', properties = {} } = {},
): Crd {
  const schema = {
    openAPIV3Schema: {
      type: 'object',
      properties: { spec: OPEN_OBJECT_SCHEMA, status: OPEN_OBJECT_SCHEMA, ...properties },
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${names.plural}.${group}` },
    spec: {
      group,
      scope,
      names,
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  };
}

export const buildNadCrd = (): Crd =>
  buildStubCrd(
    'k8s.cni.cncf.io',
    { kind: 'NetworkAttachmentDefinition', plural: 'network-attachment-definitions', shortNames: ['net-attach-def'] },
    { properties: { spec: { type: 'object', properties: { config: { type: 'string' } } } } },
  );

export function buildKubevirtCrds(): Crd[] {
  const buildNames = (kind: string, shortName: string): Crd['spec']['names'] => ({
    kind,
    plural: `${kind.toLowerCase()}s`,
    shortNames: [shortName],
  });
  return [
    buildStubCrd('kubevirt.io', buildNames('VirtualMachine', 'vm')),
    buildStubCrd('kubevirt.io', buildNames('VirtualMachineInstance', 'vmi')),
    buildStubCrd('kubevirt.io', buildNames('VirtualMachineInstanceReplicaSet', 'vmirs')),
    buildStubCrd('pool.kubevirt.io', buildNames('VirtualMachinePool', 'vmpool'), { versions: ['v1beta1', 'v1alpha1'] }),
  ];
}

export const buildNodeNetworkStateCrd = (): Crd =>
  buildStubCrd(
    'nmstate.io',
    { kind: 'NodeNetworkState', plural: 'nodenetworkstates', shortNames: ['nns'] },
    { versions: ['v1beta1'], scope: 'Cluster' },
  );

export const buildMtvCrds = (): Crd[] =>
  ['Plan', 'NetworkMap'].map((kind) =>
    buildStubCrd('forklift.konveyor.io', { kind, plural: `${kind.toLowerCase()}s` }, { versions: ['v1beta1'] }),
  );

export const readMonitorCrd = (): Crd => parse(readFileSync(resolveAssetPath('manifests/crd.yaml'), 'utf8')) as Crd;

export const buildNodeNetworkPolicyCrd = (): Crd =>
  buildStubCrd(
    'nmstate.io',
    { kind: 'NodeNetworkConfigurationPolicy', plural: 'nodenetworkconfigurationpolicies', shortNames: ['nncp'] },
    { scope: 'Cluster' },
  );
