// Every object type that a snapshot stores, and therefore all that `plan`, `status`, `explain`, `trace`, `inventory`, `nodes` and `report` read.
import { parseJsonObject } from '../model/json.ts';
import { MONITOR_CRD } from '../model/monitor.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../model/settings.ts';
import { ACCESS_POLICY_CLASSES } from './access-policies.ts';
import { type ApicClass, type ClusterKind, defineClusterKind } from './entry.ts';
import { FABRIC_CLASSES } from './fabric.ts';
import { CORE_API, labels, TIMESTAMPS } from './metadata.ts';
import { MONITOR } from './monitor.ts';
import { NAD } from './nad.ts';
import { NODE, NODE_STATE } from './nodes.ts';
import { PORT_GROUP_VLAN, VLAN_CONSUMER_CLASSES } from './onboard.ts';
import { type Field, namespace, projectNumber, defineEnumField, opaque, type Shape, time } from './shape.ts';
import { ATTACH_FAILURE, OTHER_CONSUMER_KINDS, POD, VM, VM_INSTANCE } from './workloads.ts';

export const APIC_CLASSES: readonly ApicClass[] = [
  ...FABRIC_CLASSES,
  ...ACCESS_POLICY_CLASSES,
  ...VLAN_CONSUMER_CLASSES.map(({ entry }) => entry),
  PORT_GROUP_VLAN,
];

/** Defines a single named object in `INSTALL_NAMESPACE`. */
const defineInstalledObject = (api: string, plural: string, name: string, shape: Record<string, Shape>): ClusterKind =>
  defineClusterKind(
    api,
    plural,
    { metadata: { name: defineEnumField(name), namespace }, ...shape },
    { namespace: INSTALL_NAMESPACE, name },
  );

export const LEASE = defineInstalledObject('/apis/coordination.k8s.io/v1', 'leases', INSTALL_NAME, {
  spec: { holderIdentity: opaque, renewTime: time, leaseDurationSeconds: projectNumber },
});

const MONITORING_ENABLED_KEY = 'aci-aaep-monitoring-enabled';

/** Projects the configuration of Cisco's controller to the key that enables AAEP monitoring. */
const projectCiscoConfiguration: Field<string> = (value) => {
  const config = parseJsonObject(String(value));
  return config ? JSON.stringify({ [MONITORING_ENABLED_KEY]: Boolean(config[MONITORING_ENABLED_KEY]) }) : '';
};

/** If two entries match an object, the later one takes precedence. */
export const CLUSTER_KINDS: readonly ClusterKind[] = [
  MONITOR,
  defineClusterKind(
    '/apis/apiextensions.k8s.io/v1',
    'customresourcedefinitions',
    { metadata: { name: defineEnumField(MONITOR_CRD), ...TIMESTAMPS } },
    { isClusterScoped: true, name: MONITOR_CRD },
  ),
  NAD,
  defineClusterKind(
    CORE_API,
    'namespaces',
    { metadata: { name: namespace, ...TIMESTAMPS, labels } },
    { isClusterScoped: true },
  ),
  ...[NODE, NODE_STATE, POD, ATTACH_FAILURE, VM, VM_INSTANCE, ...OTHER_CONSUMER_KINDS],
  LEASE,
  defineInstalledObject(CORE_API, 'configmaps', 'aci-containers-config', {
    data: { 'controller-config': projectCiscoConfiguration },
  }),
  defineInstalledObject('/apis/apps/v1', 'deployments', 'aci-containers-controller', {
    spec: { replicas: projectNumber },
    status: { replicas: projectNumber },
  }),
];
