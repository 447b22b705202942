import { evaluateHealth } from '../apic/health.ts';
import type { ApicClass } from '../catalog/entry.ts';
import { CONTROLLER_VIEW } from '../catalog/fabric.ts';
import { ApicObjects, type FlatObject } from './apic-objects.ts';
import type { FabricSource } from './source.ts';

/** Serves reads from a fixed set of objects. If `getClassError` returns an error for a class, reads of that class throw it. */
export function createStoredFabric(
  stored: Iterable<FlatObject>,
  getClassError: (entry: ApicClass) => Error | undefined,
): FabricSource {
  const objects = new ApicObjects(stored);
  const readClasses = (...entries: ApicClass[]): Promise<ApicObjects> => {
    const failure = entries.map(getClassError).find(Boolean);
    return failure ? Promise.reject(failure) : Promise.resolve(objects);
  };
  return {
    read: (entry, { children = [] } = {}) => readClasses(entry, ...children),
    readSubtree: (_dn, classes, { ancestorClasses = [] }) => readClasses(...classes, ...ancestorClasses),
    hasObjects: async (entry) => (await readClasses(entry)).listByClass(entry).length > 0,
    getHealth() {
      const failure = getClassError(CONTROLLER_VIEW);
      if (failure) throw failure;
      const views = objects.listByClass(CONTROLLER_VIEW);
      return evaluateHealth(views.map((attributes) => ({ cls: CONTROLLER_VIEW.cls, attributes, children: [] })));
    },
  };
}
