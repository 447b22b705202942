import type { ApicClass, ProjectedApicObject } from '../catalog/entry.ts';
import { splitDn } from '../model/dn.ts';
import { compareText } from '../model/order.ts';

/** An object of any class, with only the properties that the catalog lists. */
export interface FlatObject {
  cls: string;
  attributes: ProjectedApicObject;
}

export const getParentDn = ({ dn }: { dn: string }): string => splitDn(dn).parent;

/** Returns the index of the first of `sortedObjects` whose DN is not less than `dn`. */
function findLowerBound(sortedObjects: readonly { dn: string }[], dn: string): number {
  let [low, high] = [0, sortedObjects.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sortedObjects[middle]?.dn ?? dn) < dn) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A flat set of APIC objects. Lists are sorted by DN, because APIC guarantees no order. */
export class ApicObjects {
  readonly #byClass: Map<string, ProjectedApicObject[]>;
  readonly #byParent = new Map<string, Map<string, ProjectedApicObject[]>>();
  #dns: Set<string> | undefined;

  constructor(objects: Iterable<FlatObject>) {
    this.#byClass = new Map(
      [...Map.groupBy(objects, ({ cls }) => cls)].map(([cls, group]) => [
        cls,
        group
          .map(({ attributes }) => attributes)
          .sort((a, b) => compareText(a.dn, b.dn))
          .filter(({ dn }, index, sorted) => dn !== sorted[index - 1]?.dn),
      ]),
    );
  }

  listByClass<C extends ApicClass>({ cls }: C): readonly ProjectedApicObject<C>[] {
    return (this.#byClass.get(cls) ?? []) as ProjectedApicObject<C>[];
  }

  *[Symbol.iterator](): Iterator<FlatObject> {
    for (const [cls, objects] of this.#byClass) for (const attributes of objects) yield { cls, attributes };
  }

  /** Returns the children of the object `dn` that have the class `entry`. */
  listChildren<C extends ApicClass>(dn: string, entry: C): readonly ProjectedApicObject<C>[] {
    const byParent = this.#byParent.getOrInsertComputed(entry.cls, () =>
      Map.groupBy<string, ProjectedApicObject>(this.listByClass(entry), getParentDn),
    );
    return (byParent.get(dn) ?? []) as ProjectedApicObject<C>[];
  }

  /** Returns the objects of the class `entry` at any depth under the object `dn`. */
  listDescendants<C extends ApicClass>(dn: string, entry: C): readonly ProjectedApicObject<C>[] {
    const objects = this.listByClass(entry);
    // `0` is the character after `/`.
    return objects.slice(findLowerBound(objects, `${dn}/`), findLowerBound(objects, `${dn}0`));
  }

  /** Whether there is an object with this DN, of any class. */
  has(dn: string): boolean {
    return (this.#dns ??= new Set(
      [...this.#byClass.values()].flatMap((objects) => objects.map((object) => object.dn)),
    )).has(dn);
  }
}
