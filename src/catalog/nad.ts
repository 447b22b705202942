import { CNI_KINDS, parseCniConfig, getPluginConfig } from '../model/cni.ts';
import { FENCE_PREFIX } from '../model/fence.ts';
import { isRecord } from '../model/json.ts';
import { KEY } from '../model/nad.ts';
import { matchesRecordedValue, isDigest, parseOptionsRecord } from '../model/options-record.ts';
import { isReason } from '../model/reason.ts';
import { defineClusterKind } from './entry.ts';
import { TIMESTAMPS } from './metadata.ts';
import {
  address,
  projectShape,
  digits,
  epg,
  type Field,
  definePatternField,
  link,
  nad,
  namespace,
  projectNumber,
  defineEnumField,
  opaque,
  resource,
  defineTextField,
} from './shape.ts';
import { defineRedactingField, redactValue } from './redaction.ts';

const RANGE = { subnet: address, rangeStart: address, rangeEnd: address, gateway: address };
const WHEREABOUTS_RANGE = { range: address, range_start: address, range_end: address, exclude: [address] } as const;

/** An allowlist, because other IPAM keys such as `etcd_password` can contain credentials. */
const IPAM = {
  type: defineEnumField('dhcp host-local static whereabouts'),
  ...RANGE,
  ranges: [[RANGE]],
  ...WHEREABOUTS_RANGE,
  ipRanges: [WHEREABOUTS_RANGE],
  addresses: [{ address, gateway: address }],
  routes: [{ dst: address, gw: address }],
} as const;

const BOOLEAN_OPTIONS = `isGateway isDefaultGateway forceAddress ipMasq hairpinMode promiscMode enabledad macspoofchk
  disableContainerInterface portIsolation preserveDefaultVlan`.split(/\s+/);

/** The bridge options, in the configuration, the monitor or a NAD. */
export const OPTIONS = {
  ...Object.fromEntries(BOOLEAN_OPTIONS.map((key) => [key, defineEnumField('true false')])),
  mtu: projectNumber,
  ipMasqBackend: defineEnumField('iptables nftables'),
  ipam: IPAM,
};

const FENCED_BRIDGE_PATTERN = new RegExp(`^${RegExp.escape(FENCE_PREFIX)}VLAN \\d+ now belongs to another EPG$`);

/** The keys that determine the network to which a config attaches a workload. */
const LINK_FIELDS = {
  cniVersion: definePatternField(/^\d\.\d\.\d$/),
  type: defineEnumField(
    `bridge ${CNI_KINDS.localnet.type} cnv-bridge cnv-tuning tuning macvlan ipvlan sriov host-device ovs`,
  ),
  topology: defineEnumField('localnet layer2 layer3'),
  // Without `physicalNetworkName`, a localnet's `name` is the name of its bridge mapping on the nodes.
  name: defineTextField((value, anonymizer, { topology, physicalNetworkName }) =>
    topology === 'localnet' && !physicalNetworkName ? anonymizer.mapLink(value) : anonymizer.mapNadReference(value),
  ),
  netAttachDefName: nad,
  bridge: defineTextField((value, anonymizer) => {
    if (FENCED_BRIDGE_PATTERN.test(value)) return value;
    return value.startsWith(FENCE_PREFIX)
      ? FENCE_PREFIX + anonymizer.mapName('name', value)
      : anonymizer.mapLink(value);
  }),
  physicalNetworkName: link,
  vlan: projectNumber,
  vlanID: projectNumber,
  vlanTrunk: [{ id: projectNumber, minID: projectNumber, maxID: projectNumber }],
} as const;

const PLUGIN = { ...LINK_FIELDS, ...OPTIONS };
const CONFIG = defineRedactingField({ ...PLUGIN, plugins: [PLUGIN] });

/** Projects a JSON string. A trailing newline records non-canonical formatting, which can trigger an update. */
const projectConfigText: Field<string> = (value, anonymizer) => {
  if (typeof value !== 'string') return undefined;
  const parsed = parseCniConfig(value);
  if (!parsed) return value === '' || value === 'reset' ? value : redactValue(value);
  return JSON.stringify(CONFIG(parsed, anonymizer)) + (JSON.stringify(parsed) === value ? '' : '\n');
};

const SUMMARY_FIELDS = {
  ...LINK_FIELDS,
  mtu: projectNumber,
  disableContainerInterface: (value: unknown) => value === true,
};

/** Retains only `SUMMARY_FIELDS` of an unmanaged NAD, except for a localnet, whose NADs must agree in every key. */
const projectUnmanagedConfig: Field<string> = (value, anonymizer) => {
  const parsed = parseCniConfig(String(value));
  const plugin = getPluginConfig(parsed);
  if (plugin?.type === CNI_KINDS.localnet.type) return projectConfigText(value, anonymizer);
  return parsed
    ? JSON.stringify(projectShape(plugin ?? parsed, { ...SUMMARY_FIELDS, plugins: [SUMMARY_FIELDS] }, anonymizer))
    : '';
};

/** Numbers, timestamps and vmm-lite's constants are not anonymized. Any other value may be user input. */
const SAFE_VALUE_PATTERN =
  /^(\d{1,4}(,\d{1,4})*|\d{4}-\d\d-\d\dT[\d:.+Z-]+|in-sync|out-of-sync|true|false|unset|brake|controllers|annotations|cisco-network-operator)$/;
const managedValue = defineTextField((value, anonymizer) =>
  SAFE_VALUE_PATTERN.test(value) || value.split(',').every(isReason) ? value : anonymizer.mapName('name', value),
);

/** An AAEP from which the NAD name or localnet name may be derived. A suffix such as `#2` distinguishes two localnets. */
const namingAaep = defineTextField((value, anonymizer, annotations) => {
  anonymizer.mapEpg(String(annotations[KEY.epg]), value);
  return anonymizer.mapAaep(value);
});

/** The description is written once, and never read. */
const RETAINED_KEYS = Object.values(KEY).filter((key) => key !== KEY.description);

const METADATA = {
  name: nad,
  namespace,
  uid: opaque,
  resourceVersion: digits,
  ...TIMESTAMPS,
  labels: { [KEY.managedBy]: managedValue, [KEY.vlan]: managedValue, [KEY.restricted]: managedValue },
  annotations: {
    ...Object.fromEntries(RETAINED_KEYS.map((key) => [key, managedValue])),
    [KEY.aaep]: namingAaep,
    [KEY.networkAaep]: namingAaep,
    [KEY.reboundFrom]: namingAaep,
    [KEY.epg]: epg,
    [KEY.customName]: defineTextField((value, anonymizer) => anonymizer.mapCustomName(value)),
    [KEY.identifier]: defineTextField((value, anonymizer) => anonymizer.mapIdentifier(value)),
    [KEY.home]: nad,
    [KEY.appliedOptions]: projectConfigText,
    [KEY.appliedResource]: resource,
    [KEY.resourceName]: resource,
    [KEY.formerResource]: resource,
    [KEY.formerBridge]: link,
    [KEY.placement]: defineTextField((value, anonymizer) => anonymizer.mapPlacement(value)),
    [KEY.previousPlacements]: defineTextField((value, anonymizer) =>
      value.replace(/[^\n]+/g, (record) => anonymizer.mapPlacement(record)),
    ),
    [KEY.subnets]: defineTextField((value, anonymizer) =>
      projectShape(value.split(','), [address], anonymizer)?.sort().join(),
    ),
  },
};

/** Replaces the `ipam` digest in a long record with the `ipam` value, because the digest would not match the projected `ipam`. */
function expandRecordDigest(annotations: Record<string, unknown>, config: unknown): Record<string, unknown> {
  const text = annotations[KEY.appliedOptions];
  const record = typeof text === 'string' && text.includes('sha256:') ? parseOptionsRecord(text) : undefined;
  const ipam = isDigest(record?.ipam) && getPluginConfig(parseCniConfig(String(config)))?.ipam;
  if (!ipam || !matchesRecordedValue(ipam, record?.ipam)) return annotations;
  return { ...annotations, [KEY.appliedOptions]: JSON.stringify({ ...record, ipam }) };
}

const MANAGED_NAD = { metadata: METADATA, spec: { config: projectConfigText } };
const UNMANAGED_NAD = { metadata: METADATA, spec: { config: projectUnmanagedConfig } };

export const NAD = defineClusterKind(
  '/apis/k8s.cni.cncf.io/v1',
  'network-attachment-definitions',
  (value, anonymizer) => {
    const { metadata, spec } = value as { metadata?: { annotations?: unknown }; spec?: { config?: unknown } };
    const annotations = metadata?.annotations;
    if (!isRecord(annotations) || !(KEY.epg in annotations && KEY.aaep in annotations))
      return projectShape(value, UNMANAGED_NAD, anonymizer);
    return projectShape(
      { metadata: { ...metadata, annotations: expandRecordDigest(annotations, spec?.config) }, spec },
      MANAGED_NAD,
      anonymizer,
    );
  },
);
