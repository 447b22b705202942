import {
  defineMapField,
  type Field,
  defineNameField,
  namespace,
  node,
  defineEnumField,
  time,
  workload,
} from './shape.ts';

export const CORE_API = '/api/v1';
export const TIMESTAMPS = { creationTimestamp: time, deletionTimestamp: time };
export const conditionStatus = defineEnumField('True False Unknown');

/** The metadata of a workload or a workload controller. */
export const WORKLOAD_METADATA = {
  name: workload,
  namespace,
  ...TIMESTAMPS,
  ownerReferences: [{ kind: defineEnumField('VirtualMachine VirtualMachineInstance'), name: workload }],
} as const;

const FIELD_BY_LABEL = new Map<string, Field<string>>([
  ['kubernetes.io/metadata.name', namespace],
  ['kubernetes.io/hostname', node],
  ['kubevirt.io/schedulable', defineEnumField('true false')],
]);

export const projectLabelKey: Field<string> = (key, anonymizer) =>
  FIELD_BY_LABEL.has(String(key)) ? String(key) : defineNameField('label')(key, anonymizer);

export const getLabelValueField = (key: unknown): Field<string> =>
  FIELD_BY_LABEL.get(String(key)) ?? defineNameField('label');

/** All labels are retained, because a selector in the monitor can reference any of them. */
export const labels = defineMapField((key) => [projectLabelKey, getLabelValueField(key)]);
