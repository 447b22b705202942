// The schema of the monitor's spec. `parseMonitorSpec` validates with it, and `npm run chart` generates manifests/crd.yaml from it.
import * as z from 'zod/mini';
import { IPAM_ADDRESS_KEYS, validateIpam } from './ipam.ts';
import { isDeeperThan, isRecord } from './json.ts';
import { quoteText } from './list.ts';
import { EPG_PATTERN, NAMESPACE_PATTERN } from './pattern.ts';
import {
  createEnumSchema,
  booleanSchema,
  createIntegerSchema,
  createArraySchema,
  createObjectSchema,
  defineOptionalField,
  defineRequiredField,
  createStringSchema,
  withKeywords,
  withValidationRule,
} from './monitor-fields.ts';

// The API server accepts a CEL rule only if the enclosing lists have `maxItems`.
const MAX_EPG_RULES = 10_000;
const MAX_NODE_RULES = 1000;
const MAX_REQUIREMENTS = 16;
const MAX_IPAM_DEPTH = 16;

export const AAEP_NAME = '^[a-zA-Z0-9_.:-]{1,64}$';
const LABEL_NAME = '[a-zA-Z0-9]([a-zA-Z0-9_.-]{0,61}[a-zA-Z0-9])?';
const LABEL_KEY = `^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?${LABEL_NAME}$`;
const labelValue = createStringSchema('a label value', `^(${LABEL_NAME})?$`);

const labels = withKeywords(
  z.record(z.string(), labelValue, 'must be a mapping').check(({ value, issues }) => {
    const addIssue = (message: string): void => void issues.push({ code: 'custom', message, input: value });
    const keys = Object.keys(value);
    if (keys.length > MAX_REQUIREMENTS) addIssue(`has more than ${MAX_REQUIREMENTS} labels`);
    for (const key of keys)
      if (!key.match(LABEL_KEY)) addIssue(`has ${quoteText(key)}, which is not a valid label key`);
  }),
  {
    maxProperties: MAX_REQUIREMENTS,
    'x-kubernetes-validations': [
      { rule: `self.all(key, key.matches('${LABEL_KEY}'))`, message: 'each key must be a valid label key' },
    ],
  },
);

const requirement = withValidationRule(
  createObjectSchema({
    key: defineRequiredField('The label key.', createStringSchema('a label key', LABEL_KEY)),
    operator: defineRequiredField(
      'How the label relates to the values.',
      createEnumSchema(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    ),
    values: defineOptionalField('The label values, for In and NotIn.', createArraySchema(labelValue)),
  }),
  {
    message: 'In and NotIn need values, and Exists and DoesNotExist take none',
    cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    isValid: ({ operator, values = [] }) => (operator === 'In' || operator === 'NotIn') === values.length > 0,
  },
);

export const SELECTOR = withKeywords(
  createObjectSchema({
    matchLabels: defineOptionalField('Labels that must all be present.', labels),
    matchExpressions: defineOptionalField(
      'Requirements that the labels must all meet.',
      createArraySchema(requirement, MAX_REQUIREMENTS),
    ),
  }),
  // The API server would prune a misspelled key, which widens the selector. These keywords make it reject the key instead.
  {
    'x-kubernetes-preserve-unknown-fields': true,
    anyOf: [
      { required: ['matchLabels'], maxProperties: 1 },
      { required: ['matchExpressions'], maxProperties: 1 },
      { required: ['matchLabels', 'matchExpressions'], maxProperties: 2 },
      { maxProperties: 0 },
    ],
  },
);

export const EPGS = defineRequiredField(
  'Patterns of the form tenant/app/epg. A * matches any characters within a segment. Matching is case-sensitive.',
  createArraySchema(createStringSchema('a pattern tenant/app/epg, such as Prod/*/*', EPG_PATTERN)),
);

const allowRule = withValidationRule(
  createObjectSchema({
    epgs: EPGS,
    namespaces: defineOptionalField(
      'Namespace name patterns, such as shop-*.',
      createArraySchema(createStringSchema('a pattern of a-z, 0-9, "-" and "*"', NAMESPACE_PATTERN)),
    ),
    namespaceSelector: defineOptionalField(
      'Selects further namespaces by their labels. An empty selector selects all.',
      SELECTOR,
    ),
  }),
  {
    message: 'a rule needs namespaces or namespaceSelector',
    cel: 'has(self.namespaces) || has(self.namespaceSelector)',
    isValid: ({ namespaces, namespaceSelector }) => Boolean(namespaces ?? namespaceSelector),
  },
);

/** Most keys belong to the IPAM plugin and are passed through unvalidated. */
const ipam = withKeywords(
  z.unknown().check(({ value, issues }) => {
    const addIssue = (message: string, key?: string): void =>
      void issues.push({ code: 'custom', message, path: key ? [key] : [], input: value });
    if (!isRecord(value)) return addIssue('must be a mapping, such as { type: dhcp }');
    if (isDeeperThan(value, MAX_IPAM_DEPTH)) return addIssue(`is nested more than ${MAX_IPAM_DEPTH} levels deep`);
    const ipamError = validateIpam(value);
    if (ipamError) addIssue(ipamError.message, ipamError.key);
  }),
  {
    type: 'object',
    'x-kubernetes-preserve-unknown-fields': true,
    anyOf: [
      ...[...IPAM_ADDRESS_KEYS].map(([type, keys]) => ({
        required: ['type'],
        properties: { type: { enum: [type] } },
        ...(keys.length > 0 && { anyOf: keys.map((key) => ({ required: [key] })) }),
      })),
      { maxProperties: 0 },
    ],
    properties: {
      type: {
        description: 'The plugin. host-local needs subnet or ranges, and whereabouts range or ipRanges.',
        type: 'string',
        enum: [...IPAM_ADDRESS_KEYS.keys()],
      },
      subnet: { description: 'The subnet of host-local, such as 192.0.2.0/24.', type: 'string', format: 'cidr' },
    },
  },
);

export const OPTION_FIELDS = {
  mtu: defineOptionalField("The interface's MTU.", createIntegerSchema(576, 9216)),
  macspoofchk: defineOptionalField("Drop frames from any MAC address but the interface's own.", booleanSchema),
  portIsolation: defineOptionalField('Keep isolated ports on one node from reaching one another.', booleanSchema),
  disableContainerInterface: defineOptionalField('Leave the pod-side interface down, as a VM requires.', booleanSchema),
  preserveDefaultVlan: defineOptionalField('Also put the port in VLAN 1.', booleanSchema),
  ipam: defineOptionalField(
    "The IPAM plugin's configuration, or {} for none. Needs disableContainerInterface to be false.",
    ipam,
  ),
  enabledad: defineOptionalField(
    'Detect duplicate addresses. Needs disableContainerInterface to be false.',
    booleanSchema,
  ),
  isGateway: defineOptionalField('Give the bridge an address, as the gateway. Needs ipam.', booleanSchema),
  isDefaultGateway: defineOptionalField('Also make it the default route. Needs isGateway.', booleanSchema),
  forceAddress: defineOptionalField("Replace the bridge's address if it differs. Needs isGateway.", booleanSchema),
  ipMasq: defineOptionalField('Masquerade traffic that leaves the network. Needs ipam.', booleanSchema),
  ipMasqBackend: defineOptionalField(
    'The masquerading backend. Needs ipMasq.',
    createEnumSchema(['iptables', 'nftables']),
  ),
  hairpinMode: defineOptionalField(
    'Send frames back out of the port that they came from. Excludes promiscMode.',
    booleanSchema,
  ),
  promiscMode: defineOptionalField('Put the bridge in promiscuous mode.', booleanSchema),
};

const nonEmptyOptions = withKeywords(
  createObjectSchema(OPTION_FIELDS).check(
    z.refine((set) => Object.keys(set).length > 0, 'must contain at least one option'),
  ),
  { minProperties: 1 },
);

export const OPTION_RULE = createObjectSchema({
  epgs: EPGS,
  set: defineRequiredField('The options. On a localnet, only mtu applies.', nonEmptyOptions),
});

const nodeRule = createObjectSchema({
  aaep: defineRequiredField('The AAEP name in APIC.', createStringSchema('an AAEP name', AAEP_NAME)),
  nodeSelector: defineRequiredField('Selects the nodes by their labels. An empty selector selects all.', SELECTOR),
});

export const SPEC_SHAPE = {
  aaeps: defineRequiredField(
    'AAEP names in APIC. Removing one deletes its NADs that are not in use.',
    createArraySchema(createStringSchema('an AAEP name')),
  ),
  allow: defineOptionalField(
    'Which EPGs may be published to which namespaces. If absent, every EPG is allowed in every namespace. ' +
      'If present, even if empty, one rule must match both the EPG and the namespace.',
    createArraySchema(allowRule, MAX_EPG_RULES),
  ),
  options: defineOptionalField(
    'Per-EPG bridge options that override the configured ones. A later rule takes precedence for each key.',
    createArraySchema(OPTION_RULE, MAX_EPG_RULES),
  ),
  naming: defineOptionalField(
    'How new NADs are named; no NAD is ever renamed. hashed, the default, is tenant-app-epg-hash. ' +
      "readable is the EPG's custom name, else tenant-app-epg, with one NAD for all AAEPs that have the same VLAN.",
    createEnumSchema(['hashed', 'readable']),
  ),
  nodes: defineOptionalField(
    'Which nodes are cabled to which AAEP. The first rule that selects a node applies. ' +
      'For any other node, the AAEP is derived from LLDP and the access policies.',
    createArraySchema(nodeRule, MAX_NODE_RULES),
  ),
};

export const SPEC = defineRequiredField(
  'The AAEPs to monitor, and the restrictions that the cluster administrator sets.',
  createObjectSchema(SPEC_SHAPE),
);
