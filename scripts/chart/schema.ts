import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { BRIDGE_OPTIONS } from '../../src/config/bridge-options.ts';
import { ACI_CONFIG, DAEMON, LOGGING, SYNC_LOGIN, VMM_LITE_CONFIG } from '../../src/config/keys.ts';
import { KUBE_CONFIG, REGISTRY } from '../../src/config/provisioning.ts';
import { type JsonSchema, jsonSchemas } from '../../src/config/scalars.ts';
import type { SectionSchema } from '../../src/config/section.ts';

/** vmm-lite ignores unknown keys in these sections. Listing acc-provision's usual keys lets the schema detect typos. */
const ACC_PROVISION = {
  sections: '^(provision|[a-z_]+_config)$',
  aci_config:
    '^(system_id|tenant|aep|secondary_aep|vrf|l3out|vmm_domain|physical_domain|client_ssl|apic_(login|version|refreshtime|subscription_delay|refreshticker_adjust))$',
  logging: '^((hostagent|opflexagent|operator)_log_level|size)$',
};

const BOOLEAN = { type: 'boolean' };
const OBJECT = { type: 'object' };
const LIST = { type: 'array', items: OBJECT };
const LABELS = { type: 'object', additionalProperties: { type: 'string' } };

/** Allows null, because YAML parses a section that contains only comments as null. */
function buildClosedSchema(properties: object, extraKeyPattern?: string): JsonSchema {
  const patternKeywords = extraKeyPattern && { patternProperties: { [extraKeyPattern]: {} } };
  return { type: ['object', 'null'], properties, ...patternKeywords, additionalProperties: false };
}

/** As in an input file, a null value means that the key is unset. */
function buildKeySchema(parser: SectionSchema[string]): JsonSchema {
  const { type, enum: choices, ...rest } = jsonSchemas.get(parser) as { type: string[]; enum?: string[] };
  return { ...rest, type: [...type, 'null'], ...(choices && { enum: [...choices, null] }) };
}

const mapValues = <T>(record: Readonly<Record<string, T>>, transform: (value: T) => unknown): object =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, transform(value)]));
const buildPropertySchemas = (shape: SectionSchema): object => mapValues(shape, buildKeySchema);

/** Converts a CRD schema to JSON Schema. The result rejects unknown fields, which Kubernetes would prune. */
function convertCrdSchema(schema: JsonSchema): JsonSchema {
  const { properties, items, ...rest } = schema as { properties?: Record<string, JsonSchema>; items?: JsonSchema };
  const isOpen = 'x-kubernetes-preserve-unknown-fields' in rest;
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([keyword]) => !keyword.startsWith('x-kubernetes-'))),
    ...(items && { items: convertCrdSchema(items) }),
    ...(properties && { properties: mapValues(properties, convertCrdSchema), additionalProperties: isOpen }),
  };
}

function buildMonitorSchema(crd: V1CustomResourceDefinition): JsonSchema {
  const spec = crd.spec.versions[0]?.schema?.openAPIV3Schema?.properties?.spec;
  const { required, ...rest } = convertCrdSchema({ ...spec });
  // An empty object means that the chart creates no monitor.
  return { ...rest, if: { minProperties: 1 }, then: { required } };
}

/** Required values are enforced in the templates, because `helm lint` validates the defaults against this schema. */
export function buildValuesSchema(crd: V1CustomResourceDefinition): JsonSchema {
  const config = {
    aci_config: buildClosedSchema(
      { ...buildPropertySchemas(ACI_CONFIG), sync_login: buildClosedSchema(buildPropertySchemas(SYNC_LOGIN)) },
      ACC_PROVISION.aci_config,
    ),
    vmm_lite_config: buildClosedSchema(buildPropertySchemas(VMM_LITE_CONFIG)),
    logging: buildClosedSchema(buildPropertySchemas(LOGGING), ACC_PROVISION.logging),
    daemon: buildClosedSchema(buildPropertySchemas(DAEMON)),
    registry: { properties: buildPropertySchemas(REGISTRY) },
    kube_config: { properties: buildPropertySchemas(KUBE_CONFIG) },
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...buildClosedSchema({
      ...buildPropertySchemas({
        image: DAEMON.image,
        imagePullPolicy: KUBE_CONFIG.image_pull_policy,
        existingSecret: DAEMON.existing_secret,
      }),
      imagePullSecrets: { type: 'array', items: buildClosedSchema({ name: { type: 'string' } }) },
      config: buildClosedSchema(config, ACC_PROVISION.sections),
      bridgeOptions: buildClosedSchema(buildPropertySchemas(BRIDGE_OPTIONS)),
      apicCa: { type: 'string', pattern: '^(none)?$|-----BEGIN CERTIFICATE-----' },
      monitor: buildMonitorSchema(crd),
      replicas: { type: ['integer', 'null'], minimum: 0 },
      resources: buildClosedSchema({ requests: OBJECT, limits: OBJECT }),
      nodeSelector: LABELS,
      tolerations: LIST,
      affinity: buildClosedSchema({ nodeAffinity: OBJECT, podAffinity: OBJECT, podAntiAffinity: OBJECT }),
      topologySpreadConstraints: LIST,
      priorityClassName: { type: 'string' },
      podLabels: LABELS,
      podAnnotations: LABELS,
      monitoring: buildClosedSchema({ enabled: BOOLEAN, labels: LABELS, dashboard: BOOLEAN }),
      networkPolicy: buildClosedSchema({
        enabled: BOOLEAN,
        metricsFrom: LIST,
        egressTo: LIST,
        extraPorts: { type: 'array', items: { type: 'integer', minimum: 1, maximum: 65535 } },
      }),
      // A parent chart passes these two to its dependency.
      enabled: BOOLEAN,
      global: OBJECT,
    }),
  };
}
