import { splitDn } from '../../model/dn.ts';
import type { SimulatedMo } from './mit/mo.ts';
import type { SimulatedAttributes } from './mit/response.ts';
import { MO_CLASSES, parseRn } from './classes.ts';
import { type TreeChange, Tree } from './tree.ts';

/** The relations whose `state` reflects whether the target exists. Leaf ports are not simulated and always exist. */
const RESOLVED_RELATIONS = [
  ...['infraRsFuncToEpg', 'infraRsDomP', 'fvRsDomAtt', 'infraRsVlanNs', 'fvRsBd'],
  ...['infraRsAccPortP', 'infraRsAccBaseGrp', 'infraRsAttEntP', 'infraRsLacpPol'],
];

const buildReverseRelationDn = ({ dn, attrs }: SimulatedMo): string =>
  `${attrs.tDn}/rtinfraVlanNs-[${splitDn(dn).parent}]`;

/** A tree that fills in defaults and resolves the targets and states of relations, as APIC does. */
export class ResolvingTree extends Tree {
  /** For each target DN, the DNs of the relations that reference it or once did. */
  readonly #sourceDnsByTarget = new Map<string, Set<string>>();

  constructor() {
    super();
    this.on('change', (change) => this.#updateRelations(change));
  }

  /** A new object of a known class gets the class defaults and the naming properties from `dn`. */
  override put(cls: string, dn: string, attrs: SimulatedAttributes = {}): void {
    const previousAttrs = this.get(dn)?.attrs;
    const moClass = previousAttrs ? undefined : MO_CLASSES.get(cls);
    const mergedAttrs = {
      ...moClass?.writable,
      ...moClass?.readOnly,
      ...(moClass && parseRn(moClass, splitDn(dn).rn)),
      ...attrs,
    };
    if (cls === 'fvRsBd' && mergedAttrs.tnFvBDName !== undefined)
      mergedAttrs.tDn = this.#resolveBridgeDomain(dn, mergedAttrs.tnFvBDName);
    if (cls === 'infraRsLacpPol' && mergedAttrs.tnLacpLagPolName !== undefined)
      mergedAttrs.tDn = `uni/infra/lacplagp-${mergedAttrs.tnLacpLagPolName || 'default'}`;
    if (mergedAttrs.tDn && mergedAttrs.tDn !== previousAttrs?.tDn) {
      mergedAttrs.state ??=
        this.get(mergedAttrs.tDn) || !RESOLVED_RELATIONS.includes(cls) ? 'formed' : 'missing-target';
      if (RESOLVED_RELATIONS.includes(cls))
        this.#sourceDnsByTarget.getOrInsertComputed(mergedAttrs.tDn, () => new Set()).add(dn);
    }
    super.put(cls, dn, mergedAttrs);
  }

  /** APIC looks for a bridge domain in the EPG's own tenant, then in `common`. */
  #resolveBridgeDomain(relationDn: string, name: string): string {
    const tenantLocalDn = `${relationDn.split('/', 2).join('/')}/BD-${name || 'default'}`;
    return this.get(tenantLocalDn) ? tenantLocalDn : `uni/tn-common/BD-${name || 'default'}`;
  }

  #updateRelations({ mo, status, before }: TreeChange): void {
    if (mo.cls === 'infraRsVlanNs') {
      this.remove(buildReverseRelationDn(before ?? mo));
      if (status !== 'deleted' && mo.attrs.state === 'formed') {
        this.put('fvnsRtVlanNs', buildReverseRelationDn(mo), { tDn: splitDn(mo.dn).parent, tCl: mo.parent?.cls ?? '' });
      }
    }
    if (status === 'modified') return;
    if (mo.cls === 'fvBD') {
      for (const { cls, dn, attrs } of this.listByClass('fvRsBd')) {
        const { tnFvBDName = '' } = attrs;
        if ((tnFvBDName || 'default') === mo.attrs.name) this.put(cls, dn, { tnFvBDName });
      }
    }
    // A relation remains after its target is deleted, with the state `missing-target`.
    for (const dn of this.#sourceDnsByTarget.get(mo.dn) ?? []) {
      const source = this.get(dn);
      if (source?.attrs.tDn !== mo.dn) continue;
      this.put(source.cls, dn, { state: status === 'created' ? 'formed' : 'missing-target' });
    }
  }
}
