import { getPluginConfig, replacePluginConfig } from '../../model/cni.ts';
import type { Isolation } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { isSameValue } from '../../model/json.ts';
import { KEY, type Nad } from '../../model/nad.ts';
import type { EpgOptions } from '../../model/option-rules.ts';
import { isDigest, parseOptionsRecord, serializeOptionsRecord } from '../../model/options-record.ts';
import type { Options } from '../../model/options.ts';
import { EMPTY_LIST } from '../../model/order.ts';
import type { NetworkSettings } from '../../model/settings.ts';
import { needsKindChange, KINDS } from '../kinds/index.ts';
import type { NadTarget, RenderedConfig } from '../kinds/kind.ts';
import { mergeOptions } from './merge.ts';

/** The inputs that determine a NAD's options, other than the NAD itself. */
export interface OptionSources {
  network: NetworkSettings;
  configured: EpgOptions & { appliedOptions: string };
  isolation: Isolation;
  /** The options of the NAD's localnet network, which override the NAD's own. */
  networkOptions?: Options;
}

/** The desired config of a NAD. */
export interface DesiredConfig {
  /** The existing config text, byte for byte, if it is already correct. */
  config: string;
  options: Options;
  /** `appliedOptions` and `isolated` are the values for `aci-applied-options` and `aci-isolated`. */
  appliedOptions: string | undefined;
  isolated: string | undefined;
  resource: string | undefined;
  warnings: readonly Finding[];
}

const ISOLATION_OPTIONS: Options = { portIsolation: true };

type MergeResult = Pick<DesiredConfig, 'options' | 'appliedOptions'> & { warning?: Finding };

/** Extracts the options. `vlanTrunk` is excluded, because it would give a VM access to other EPGs' VLANs. */
function extractOptions(plugin: Options, fixed: Options): Options {
  const options: Record<string, unknown> = {};
  for (const key in plugin)
    if (!Object.hasOwn(fixed, key) && key !== 'vlanTrunk' && key !== '__proto__') options[key] = plugin[key];
  return options;
}

/** Returns `options` as they would be if the EPG were not isolated. `isolated` is the NAD's `aci-isolated` value. */
function removeIsolation(options: Options, isolated: string | undefined): Options {
  if (isolated === undefined) return options;
  const { portIsolation, ...rest } = options;
  return isolated === 'true' || isolated === 'false' ? { ...rest, portIsolation: isolated === 'true' } : rest;
}

function mergeAndValidateOptions(
  current: Options,
  appliedOptions: string | undefined,
  { configured }: OptionSources,
  { validateOptions }: RenderedConfig,
): MergeResult {
  const merged =
    appliedOptions === configured.appliedOptions ? current : mergeOptions(current, appliedOptions, configured.options);
  const validationErrors = validateOptions(merged);
  if (validationErrors.length === 0) return { options: merged, appliedOptions: configured.appliedOptions };
  return {
    options: current,
    // If nothing was merged there is nothing to roll back, and a NAD without `aci-applied-options` still gets it.
    appliedOptions: merged === current ? configured.appliedOptions : appliedOptions,
    warning: { reason: 'InvalidOptions', source: 'nad', validationErrors },
  };
}

/** Restores the last applied options, for a config that must be rebuilt while the monitor's options are invalid. */
function restoreAppliedOptions(
  appliedOptions: string | undefined,
  network: NetworkSettings,
  { fixedKeys, validateOptions }: RenderedConfig,
): Options {
  const recorded = extractOptions(getPluginConfig(parseOptionsRecord(appliedOptions)) ?? network.options, fixedKeys);
  return validateOptions(recorded).length === 0 && !Object.values(recorded).some(isDigest) ? recorded : network.options;
}

function resolveOptions(
  current: Options | undefined,
  appliedOptions: string | undefined,
  sources: OptionSources,
  rendering: RenderedConfig,
): MergeResult {
  const { network, configured, networkOptions } = sources;
  if (configured.validationErrors.length > 0) {
    const options = networkOptions ?? current ?? restoreAppliedOptions(appliedOptions, network, rendering);
    return {
      options,
      appliedOptions: current ? appliedOptions : serializeOptionsRecord(options),
      warning: { reason: 'InvalidOptions', source: 'monitor', validationErrors: configured.validationErrors },
    };
  }
  if (current && !networkOptions) return mergeAndValidateOptions(current, appliedOptions, sources, rendering);
  return { options: networkOptions ?? configured.options, appliedOptions: configured.appliedOptions };
}

export function buildDesiredConfig(target: NadTarget, nad: Nad | undefined, sources: OptionSources): DesiredConfig {
  const { network, isolation } = sources;
  const kind = KINDS[network.type];
  const storedCni = nad?.cni;
  const plugin = nad && !needsKindChange(nad, network) ? getPluginConfig(storedCni) : undefined;
  const rendering = kind.render(network, target, plugin);
  const isolatedAnnotation = kind.canIsolate ? nad?.annotations[KEY.isolated] : undefined;
  const current = plugin && removeIsolation(extractOptions(plugin, rendering.fixedKeys), isolatedAnnotation);
  const { options, appliedOptions, warning } = resolveOptions(
    current,
    nad?.annotations[KEY.appliedOptions],
    sources,
    rendering,
  );

  const shouldIsolate =
    kind.canIsolate && (isolation === 'unknown' ? isolatedAnnotation !== undefined : isolation === 'isolated');
  const originalPortIsolation = typeof options.portIsolation === 'boolean' ? String(options.portIsolation) : 'unset';
  const cni = replacePluginConfig(
    storedCni,
    Object.assign({}, rendering.fixedKeys, options, shouldIsolate ? ISOLATION_OPTIONS : undefined),
  );
  const config = JSON.stringify(cni);
  return {
    config: nad && (config === nad.config || isSameValue(cni, storedCni)) ? nad.config : config,
    options,
    appliedOptions,
    isolated: shouldIsolate ? originalPortIsolation : undefined,
    resource: rendering.resource,
    warnings:
      rendering.warning || warning
        ? [rendering.warning, warning].filter((finding) => finding !== undefined)
        : EMPTY_LIST,
  };
}
