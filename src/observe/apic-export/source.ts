import type { ApicClass } from '../../catalog/entry.ts';
import * as fabric from '../../catalog/fabric.ts';
import { BINDING_PARENT, VLAN_CONSUMER_CLASSES, VMM_DOMAIN } from '../../catalog/onboard.ts';
import { AbsentError, type FabricSource } from '../source.ts';
import { createStoredFabric } from '../stored-fabric.ts';
import { readApicExport } from './file.ts';

const RETAINED_CLASSES: readonly ApicClass[] = [
  ...[fabric.AAEP, fabric.BINDING, BINDING_PARENT, fabric.EPG, fabric.EPG_DOMAIN, fabric.ANNOTATION, VMM_DOMAIN],
  ...[fabric.AAEP_DOMAIN, fabric.PHYSICAL_DOMAIN, fabric.DOMAIN_POOL, fabric.POOL, fabric.VLAN_BLOCK],
  ...[fabric.TENANT, fabric.APP_PROFILE, fabric.FABRIC_SETTINGS],
  ...VLAN_CONSUMER_CLASSES.map(({ entry }) => entry),
];

/** Serves APIC reads from a configuration export. A class outside `RETAINED_CLASSES` gives an `AbsentError`, not an empty list. */
export async function loadExportedFabric(file: string): Promise<FabricSource> {
  const retainedFields = new Map(RETAINED_CLASSES.map(({ cls, fields }) => [cls, Object.keys(fields)]));
  const objects = await readApicExport(file, retainedFields);
  return createStoredFabric(objects, ({ cls }) =>
    retainedFields.has(cls) ? undefined : new AbsentError(`An APIC export does not contain the class ${cls}`),
  );
}
