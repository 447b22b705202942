import type { V1CustomResourceDefinition, V1JSONSchemaProps } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { SPEC } from '../../src/model/monitor-schema.ts';
import { MONITOR_CRD, MONITOR_NAME } from '../../src/model/monitor.ts';
import { crdKeywords } from '../../src/model/monitor-fields.ts';

/** These annotations prevent Helm, Argo CD and Flux from deleting an object. */
export const KEEP_ANNOTATIONS = {
  'helm.sh/resource-policy': 'keep',
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

/** A CRD cannot set `additionalProperties: false`. The API server prunes unknown keys, and kubectl rejects them. */
const buildSpecSchema = (): V1JSONSchemaProps =>
  z.toJSONSchema(SPEC, {
    target: 'openapi-3.0',
    metadata: crdKeywords,
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  }) as V1JSONSchemaProps;

const STRING = { type: 'string' };

const STATUS_SCHEMA = {
  type: 'object',
  // Flux treats an object with no status as healthy.
  default: { observedGeneration: -1 },
  properties: {
    status: { description: 'A one-line, human-readable summary.', ...STRING },
    observedGeneration: {
      description: 'The generation that this status describes, or -1 before the first reconcile.',
      type: 'integer',
      format: 'int64',
      default: -1,
    },
    inSync: { description: 'The number of managed NADs that are in sync.', type: 'integer' },
    outOfSync: { description: 'The number of managed NADs that are out of sync.', type: 'integer' },
    conditions: {
      type: 'array',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['type'],
      items: {
        type: 'object',
        required: ['type', 'status'],
        properties: {
          type: STRING,
          status: { ...STRING, enum: ['True', 'False', 'Unknown'] },
          reason: STRING,
          message: STRING,
          lastTransitionTime: { ...STRING, format: 'date-time' },
          observedGeneration: { type: 'integer', format: 'int64' },
        },
      },
    },
    problems: {
      description: 'Annotated EPGs that have no NAD, NADs that are out of sync, and warnings.',
      type: 'array',
      maxItems: 200,
      items: {
        type: 'object',
        properties: {
          epg: { description: "The EPG's DN.", ...STRING },
          aaep: STRING,
          namespace: STRING,
          reason: STRING,
          message: { description: 'The cause and the remediation.', ...STRING },
        },
      },
    },
    moreProblems: { description: 'The number of problems omitted from the list.', type: 'integer' },
  },
};

export function buildMonitorCrd(): V1CustomResourceDefinition {
  const openAPIV3Schema = {
    description: 'Names the AAEPs whose annotated EPGs get NetworkAttachmentDefinitions.',
    type: 'object',
    required: ['spec'],
    'x-kubernetes-validations': [
      {
        rule: `self.metadata.name == '${MONITOR_NAME}'`,
        message: `Only one instance with name ${MONITOR_NAME} allowed`,
      },
    ],
    properties: {
      apiVersion: STRING,
      kind: STRING,
      metadata: { type: 'object' },
      spec: buildSpecSchema(),
      status: STATUS_SCHEMA,
    },
  };
  const additionalPrinterColumns = [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'In sync', type: 'integer', jsonPath: '.status.inSync' },
    { name: 'Out of sync', type: 'integer', jsonPath: '.status.outOfSync' },
    { name: 'Status', type: 'string', jsonPath: '.status.status', priority: 1 },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    // Deleting the CRD deletes the monitor, so an uninstall or prune must not delete it.
    metadata: { name: MONITOR_CRD, annotations: KEEP_ANNOTATIONS, labels: { 'app.kubernetes.io/name': 'vmm-lite' } },
    spec: {
      group: 'aci.attachmentmonitor',
      scope: 'Cluster',
      names: { kind: 'AaepMonitor', listKind: 'AaepMonitorList', plural: 'aaepmonitors', singular: 'aaepmonitor' },
      versions: [
        {
          name: 'v1',
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns,
          schema: { openAPIV3Schema },
        },
      ],
    },
  };
}
