import { isRecord } from './json.ts';
import { EPGS, OPTION_FIELDS, OPTION_RULE } from './monitor-schema.ts';
import { type Options, findOptionConflicts } from './options.ts';
import { EpgRules } from './pattern.ts';
import type { NetworkSettings } from './settings.ts';

export interface OptionRule {
  /** The rule's field path, such as `spec.options[0]`. */
  path: string;
  epgs: readonly string[];
  /** Undefined if the rule is invalid. */
  set: Options | undefined;
}

export type OptionRules = EpgRules<OptionRule>;

/** The configured options of one EPG's NADs. */
export interface EpgOptions {
  options: Options;
  /** The path of the effective rule for each option that the monitor sets. Other options come from the configuration. */
  sources: Readonly<Record<string, string>>;
  /** If this is not empty, an existing NAD keeps its options and the creation of a new NAD is deferred. */
  validationErrors: readonly string[];
}

const ALL_EPGS_PATTERNS = ['*/*/*'];

export const OPTION_KEYS = Object.keys(OPTION_FIELDS);

/** An invalid rule affects only the EPGs that it matches. If its `epgs` is invalid too, it is assumed to match every EPG. */
function parseOptionRule(value: unknown, path: string): OptionRule {
  const rule = OPTION_RULE.safeParse(value).data;
  if (rule) return { path, ...rule };
  return { path, epgs: EPGS.safeParse(isRecord(value) && value.epgs).data ?? ALL_EPGS_PATTERNS, set: undefined };
}

export const parseOptionRules = (value: unknown): OptionRules =>
  new EpgRules(
    Array.isArray(value)
      ? value.map((rule, index) => parseOptionRule(rule, `spec.options[${index}]`))
      : [{ path: 'spec.options', epgs: ALL_EPGS_PATTERNS, set: undefined }],
  );

function validateOptions(options: Options, network: NetworkSettings): string[] {
  if (network.type === 'bridge') return findOptionConflicts(options, network.bridge).map(({ message }) => message);
  return Object.keys(options).flatMap((key) => (key === 'mtu' ? [] : `${key} does not apply to a localnet`));
}

/** Returns the configured options for the NADs of `epg`. */
export const resolveEpgOptions = (spec: { options?: OptionRules }, network: NetworkSettings, epg: string): EpgOptions =>
  mergeOptionRules(spec.options?.findMatching(epg) ?? [], network);

/** Merges the options of `rules` over `network.options`. A later rule takes precedence for each key. */
export function mergeOptionRules(rules: readonly OptionRule[], network: NetworkSettings): EpgOptions {
  if (rules.length === 0) return { options: network.options, sources: {}, validationErrors: [] };
  const options: Record<string, unknown> = { ...network.options };
  const sources: Record<string, string> = {};
  for (const { path, set } of rules) {
    Object.assign(options, set);
    for (const key in set) sources[key] = path;
  }
  // In CNI, `ipam: {}` means no IPAM.
  if (isRecord(options.ipam) && Object.keys(options.ipam).length === 0) delete options.ipam;
  const ruleErrors = rules.filter(({ set }) => !set).map(({ path }) => `${path} is invalid`);
  return { options, sources, validationErrors: ruleErrors.length > 0 ? ruleErrors : validateOptions(options, network) };
}
