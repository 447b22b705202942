import { type EpgName, parseEpgDn } from '../../model/dn.ts';
import { compareText } from '../../model/order.ts';

/** What a wave adds to one EPG. */
export interface EpgChange {
  /** The EPG's DN. */
  epg: string;
  joinsDomain: boolean;
  /** The AAEP bindings that this wave creates. */
  bindings: readonly { aaep: string; vlan: number }[];
  /** All AAEPs that the EPG was bound to when the wave was planned. */
  existingAaeps: readonly string[];
  /** The namespaces to add to the EPG's annotation. */
  namespaces: readonly string[];
  /** The annotation's value before and after the wave. `before` is undefined if the annotation does not exist. */
  annotation: { before: string | undefined; after: string };
  isTerraformManaged: boolean;
}

/** What a wave adds to APIC. Every output format is generated from this; an undo applies it in reverse. */
export interface WaveChange {
  domain: { name: string; dn: string };
  annotationKey: string;
  /** The AAEPs that have no `gen-default` yet, which is the parent of every binding. */
  bareAaeps: readonly string[];
  epgs: readonly EpgChange[];
}

/** Whether the EPG object is modified. Bindings do not count, because they are children of the AAEP. */
export const hasEpgChanges = ({ joinsDomain, namespaces }: EpgChange): boolean => joinsDomain || namespaces.length > 0;

export const hasBindingOrDomain = ({ bindings, joinsDomain }: EpgChange): boolean => bindings.length > 0 || joinsDomain;

export const isEmptyChange = (change: EpgChange): boolean => !hasEpgChanges(change) && change.bindings.length === 0;

/** Whether the wave adds namespaces to an existing annotation. */
export const isAnnotationUpdate = ({ namespaces, annotation }: EpgChange): boolean =>
  namespaces.length > 0 && annotation.before !== undefined;

export function groupBindingsByAaep({ epgs }: WaveChange): Map<string, { epg: string; vlan: number }[]> {
  const allBindings = epgs.flatMap(({ epg, bindings }) => bindings.map((binding) => ({ epg, ...binding })));
  return Map.groupBy(
    allBindings.sort((a, b) => compareText(a.aaep, b.aaep)),
    ({ aaep }) => aaep,
  );
}

/** Splits an annotation value into items, without validating or normalizing them. */
export const splitAnnotationItems = (value = ''): string[] => value.split(/[\s,;]+/).filter(Boolean);

export const parseEpgNameOrEmpty = (epg: string): EpgName => parseEpgDn(epg) ?? { tenant: '', app: '', epg: '' };

/** Nests the modified EPGs by tenant and application profile, as in APIC's object tree. */
export function buildTenantTree<Tenant, App>(
  { epgs }: WaveChange,
  buildTenant: (name: string, apps: App[]) => Tenant,
  buildApp: (name: string, epgs: EpgChange[]) => App,
): Tenant[] {
  return [...Map.groupBy(epgs.filter(hasEpgChanges), ({ epg }) => parseEpgNameOrEmpty(epg).tenant)].map(
    ([tenant, tenantEpgs]) => {
      const apps = [...Map.groupBy(tenantEpgs, ({ epg }) => parseEpgNameOrEmpty(epg).app)].map(([app, appEpgs]) =>
        buildApp(app, appEpgs),
      );
      return buildTenant(tenant, apps);
    },
  );
}
