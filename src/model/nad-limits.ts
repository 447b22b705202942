// All NADs are cached in memory and anyone with write access can create large ones, so only the fields in use are retained.
import { parseJsonObject } from './json.ts';
import { KEY, MANAGER, type Nad, type StoredNad, type StringMap, toNad } from './nad.ts';
import { MAX_RECORD_LENGTH, parseOptionsRecord, serializeOptionsRecord } from './options-record.ts';

/** A managed NAD with a longer config is treated as unparsable and is rebuilt. */
export const MAX_CONFIG_LENGTH = 65_536;
const MAX_FOREIGN_CONFIG_LENGTH = 4096;
/** If the total length of a NAD's annotations or labels exceeds this, only `MANAGED_KEYS` are retained. */
const MAX_TEXT_LENGTH = MAX_RECORD_LENGTH;

const MANAGED_KEYS: ReadonlySet<string> = new Set(Object.values(KEY));
/** The annotations that may be long. Every other managed annotation holds a name, a timestamp or a few words. */
const LONG_KEYS: ReadonlySet<string> = new Set([
  KEY.appliedOptions,
  KEY.subnets,
  KEY.customName,
  KEY.placement,
  KEY.previousPlacements,
]);
const MAX_SHORT_LENGTH = 512;

function limitValue(key: string, value: string): string {
  // Releases before 0.2 stored a record of any length.
  const appliedOptions =
    key === KEY.appliedOptions && value.length > MAX_RECORD_LENGTH ? parseOptionsRecord(value) : undefined;
  const text = appliedOptions ? serializeOptionsRecord(appliedOptions) : value;
  return text.length > (LONG_KEYS.has(key) ? MAX_TEXT_LENGTH : MAX_SHORT_LENGTH) ? '(too long)' : text;
}

/** NADs are written with merge patches, which preserve unlisted keys, so dropping keys here loses no data. */
function limitMetadata(strings: StringMap): StringMap {
  let totalLength = 0;
  for (const key in strings) totalLength += key.length + (strings[key]?.length ?? 0);
  if (totalLength <= MAX_TEXT_LENGTH) return strings;
  const isOwnerTooLong = (key: string, value: string): boolean =>
    (key === KEY.aaep || key === KEY.epg) && value.length > MAX_SHORT_LENGTH;
  const retainedEntries = Object.entries(strings).filter(
    ([key, value]) => MANAGED_KEYS.has(key) && !isOwnerTooLong(key, value),
  );
  return Object.fromEntries(retainedEntries.map(([key, value]) => [key, limitValue(key, value)]));
}

/** Reduces an unmanaged NAD's long `config` to the keys that identify its kind and network. */
function summarizeConfig(config: string): string {
  const cni = parseJsonObject(config) ?? {};
  const isShort = (value: unknown): boolean =>
    typeof value === 'number' || (typeof value === 'string' && value.length < 256);
  const keys = 'cniVersion name type topology bridge physicalNetworkName vlan vlanID mtu master device'.split(' ');
  return JSON.stringify(Object.fromEntries(keys.filter((key) => isShort(cni[key])).map((key) => [key, cni[key]])));
}

function limitConfig({ config, annotations }: StoredNad): string {
  if (annotations[KEY.managedBy] === MANAGER) return config.length > MAX_CONFIG_LENGTH ? '' : config;
  return config.length > MAX_FOREIGN_CONFIG_LENGTH ? summarizeConfig(config) : config;
}

/** Converts `stored` to a `Nad` of bounded size. */
export const toBoundedNad = (stored: StoredNad): Nad =>
  toNad({
    ...stored,
    labels: limitMetadata(stored.labels),
    annotations: limitMetadata(stored.annotations),
    config: limitConfig(stored),
  });
