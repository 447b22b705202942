// Projects a snapshot's objects to the fields that the catalog lists, and replaces names if `names` is given.
import { APIC_CLASSES, CLUSTER_KINDS } from '../../catalog/catalog.ts';
import { OPTIONS } from '../../catalog/nad.ts';
import { projectShape, type Anonymizer } from '../../catalog/shape.ts';
import { defineRedactingField } from '../../catalog/redaction.ts';
import type { Options } from '../../model/options.ts';
import type { FlatObject } from '../../observe/apic-objects.ts';
import {
  type StoredClusterObject,
  type ClusterRead,
  isSetupFailure,
  type Snapshot,
  type StoredConfiguration,
} from '../../observe/snapshot/format.ts';

const FIELDS_BY_CLASS = new Map(APIC_CLASSES.map(({ cls, fields }) => [cls, fields]));

export function projectConfiguration(configuration: StoredConfiguration, names?: Anonymizer): StoredConfiguration {
  const { rules } = configuration;
  const options = defineRedactingField(OPTIONS)(rules.network.options, names) as Options;
  return { ...configuration, rules: { ...rules, network: { ...rules.network, options } } };
}

function projectApicObject({ cls, attributes }: FlatObject, names?: Anonymizer): FlatObject {
  const dn = names?.mapDn(attributes.dn) ?? attributes.dn;
  return { cls, attributes: { dn, ...projectShape(attributes, FIELDS_BY_CLASS.get(cls) ?? {}, names) } };
}

function projectClusterObjects({ api, plural, name, objects }: ClusterRead, names?: Anonymizer): StoredClusterObject[] {
  const kind = CLUSTER_KINDS.find(
    (candidate) => candidate.api === api && candidate.plural === plural && candidate.name === name,
  );
  return kind ? objects.map((object) => projectShape(object, kind.shape, names) as StoredClusterObject) : [];
}

export function rewriteSnapshot({ configuration, apic, cluster, ...rest }: Snapshot, names?: Anonymizer): Snapshot {
  return {
    ...rest,
    configuration: isSetupFailure(configuration) ? configuration : projectConfiguration(configuration, names),
    apic: isSetupFailure(apic)
      ? apic
      : apic.map((read) => ({ ...read, objects: read.objects.map((object) => projectApicObject(object, names)) })),
    cluster: cluster.map((read) => ({ ...read, objects: projectClusterObjects(read, names) })),
  };
}
