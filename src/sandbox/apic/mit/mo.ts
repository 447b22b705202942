import type { SimulatedAttributes } from './response.ts';

/** A managed object of APIC's management information tree. */
export interface SimulatedMo {
  cls: string;
  dn: string;
  rn: string;
  attrs: SimulatedAttributes;
  /** Distinguishes an object from a recreated one with the same DN. Preserved by `Tree.copy`. */
  serial?: number;
  /** Written like an attribute, but never returned or matched. */
  pwd?: string;
  parent?: SimulatedMo;
  children: Set<SimulatedMo>;
}

export interface MoTree {
  get(dn: string): SimulatedMo | undefined;
  listByClass(cls: string): SimulatedMo[];
}
