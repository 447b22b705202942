import { formatEpgLabel } from '../../model/dn.ts';
import type { Binding } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { KEY, type ManagedNad, MANAGER, type NadContent, buildNadKey, buildHashedNadName } from '../../model/nad.ts';
import { applyChanges } from '../changes.ts';
import { removeFence } from '../kinds/index.ts';
import { getOriginalAaep } from '../ownership/names.ts';
import { buildDesiredConfig, type OptionSources } from './config.ts';

/** The inputs that determine the content of a binding's NADs, other than the existing NADs. */
export interface NadTemplate extends OptionSources {
  binding: Binding;
  vlan: number;
  customName: string;
  identifier: string;
  /** The AAEP after which a localnet's network is named. */
  networkAaep: string;
}

/** The desired state of a NAD, excluding its placement, warnings and previous VLANs. */
export interface DesiredNad {
  key: string;
  /** Reuses the existing NAD's objects for the parts that are already correct. */
  content: NadContent;
  /** The existing NAD, without its fence if it has one. */
  unfencedNad: ManagedNad | undefined;
  resource: string | undefined;
  warnings: readonly Finding[];
}

/** Computes the value for `aci-passed-from`. */
function computeReboundFrom(nad: ManagedNad | undefined, { aaep, epg }: Binding): string | undefined {
  return !nad || getOriginalAaep(nad) === aaep || nad.name === buildHashedNadName(epg, aaep)
    ? undefined
    : getOriginalAaep(nad);
}

function buildDesiredNad(template: NadTemplate, namespace: string, name: string, nad?: ManagedNad): DesiredNad {
  const { binding, networkAaep } = template;
  const desired = buildDesiredConfig(
    { epg: binding.epg, networkAaep, vlan: template.vlan, namespace, name },
    nad,
    template,
  );
  const key = nad?.key ?? buildNadKey(namespace, name);
  const vlan = String(template.vlan);
  const currentAnnotations = nad?.annotations ?? {
    [KEY.description]: `ACI EPG ${formatEpgLabel(binding.epg)} on AAEP ${binding.aaep}`,
  };
  const annotations = applyChanges(currentAnnotations, {
    [KEY.managedBy]: MANAGER,
    [KEY.vlan]: vlan,
    [KEY.aaep]: binding.aaep,
    [KEY.epg]: binding.epg,
    [KEY.syncStatus]: 'in-sync',
    [KEY.customName]: template.customName,
    [KEY.identifier]: template.identifier,
    [KEY.home]: key,
    [KEY.appliedOptions]: desired.appliedOptions,
    [KEY.isolated]: desired.isolated,
    [KEY.networkAaep]: networkAaep === binding.aaep ? undefined : networkAaep,
    [KEY.reboundFrom]: computeReboundFrom(nad, binding),
    [KEY.syncReason]: undefined,
    [KEY.staleSince]: undefined,
    [KEY.lostPrecedence]: undefined,
    [KEY.unconfirmedCause]: undefined,
  });
  const labels = applyChanges(nad?.labels ?? {}, { [KEY.managedBy]: MANAGER, [KEY.vlan]: vlan });
  const isUnchanged = nad?.config === desired.config && nad.labels === labels && nad.annotations === annotations;
  return {
    key,
    content: isUnchanged ? nad : { namespace, name, labels, annotations, config: desired.config },
    unfencedNad: nad,
    resource: desired.resource,
    warnings: desired.warnings,
  };
}

export const buildUpdatedNad = (nad: ManagedNad, template: NadTemplate): DesiredNad =>
  buildDesiredNad(template, nad.namespace, nad.name, removeFence(nad, template.network));

export const buildNewNad = (template: NadTemplate, namespace: string, name: string): NadContent =>
  buildDesiredNad(template, namespace, name).content;
