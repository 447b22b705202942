import {
  groupBindingsByAaep,
  buildTenantTree,
  type WaveChange,
  type EpgChange,
  parseEpgNameOrEmpty,
} from '../change.ts';

type PayloadAttributes = Record<string, string>;
export interface ApicPayload {
  [className: string]: { attributes: PayloadAttributes; children?: ApicPayload[] };
}

const buildObject = (className: string, attributes: PayloadAttributes, children?: ApicPayload[]): ApicPayload => ({
  [className]: { attributes, ...(children && { children }) },
});

/** With `modified`, APIC rejects the entire POST if the object has been deleted, instead of recreating it. */
const buildExistingObject = (className: string, attributes: PayloadAttributes, children?: ApicPayload[]): ApicPayload =>
  buildObject(className, { ...attributes, status: 'modified' }, children);

/** The body of a POST to `/api/mo/uni.json` that applies `change`, or reverts it if `isUndo` is set. */
export function buildApicBody(change: WaveChange, isUndo: boolean): ApicPayload {
  const { domain, annotationKey: key } = change;
  // With `created`, APIC rejects the entire POST instead of overwriting an object created since the wave was printed.
  const buildAddedObject = (
    className: string,
    namingAttributes: PayloadAttributes,
    otherAttributes?: PayloadAttributes,
  ): ApicPayload =>
    buildObject(
      className,
      isUndo
        ? { ...namingAttributes, status: 'deleted' }
        : { ...namingAttributes, ...otherAttributes, status: 'created' },
    );

  const buildEpg = ({ epg, joinsDomain, namespaces, annotation: { before, after } }: EpgChange): ApicPayload => {
    const annotation =
      before === undefined
        ? buildAddedObject('tagAnnotation', { key }, { value: after })
        : buildExistingObject('tagAnnotation', { key, value: isUndo ? before : after });
    return buildExistingObject('fvAEPg', { name: parseEpgNameOrEmpty(epg).epg }, [
      ...(joinsDomain ? [buildAddedObject('fvRsDomAtt', { tDn: domain.dn })] : []),
      ...(namespaces.length > 0 ? [annotation] : []),
    ]);
  };
  const tenants = buildTenantTree(
    change,
    (name, apps: ApicPayload[]) => buildExistingObject('fvTenant', { name }, apps),
    (name, epgs) => buildExistingObject('fvAp', { name }, epgs.map(buildEpg)),
  );

  const aaeps = [...groupBindingsByAaep(change)].map(([name, bindings]) => {
    const children = bindings.map(({ epg, vlan }) =>
      buildAddedObject('infraRsFuncToEpg', { tDn: epg }, { encap: `vlan-${vlan}`, mode: 'regular' }),
    );
    // All waves share gen-default: the first one applied creates it, and no undo deletes it.
    return buildExistingObject('infraAttEntityP', { name }, [
      buildObject('infraGeneric', { name: 'default' }, children),
    ]);
  });
  return buildExistingObject('polUni', { dn: 'uni' }, [
    ...tenants,
    ...(aaeps.length > 0 ? [buildExistingObject('infraInfra', {}, aaeps)] : []),
  ]);
}
