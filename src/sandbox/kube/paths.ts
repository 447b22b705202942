const createPathBuilder =
  (prefix: string, plural: string) =>
  (namespace?: string, name?: string): string =>
    [prefix, namespace && `namespaces/${namespace}`, plural, name].filter(Boolean).join('/');

export const NAMESPACES = '/api/v1/namespaces';
export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
export const MONITORS = '/apis/aci.attachmentmonitor/v1/aaepmonitors';
export const MONITOR = `${MONITORS}/aaepmonitor`;

/** Each function returns the API path of a kind in all namespaces, in one namespace, or of one object. */
export const paths = {
  nads: createPathBuilder('/apis/k8s.cni.cncf.io/v1', 'network-attachment-definitions'),
  pods: createPathBuilder('/api/v1', 'pods'),
  events: createPathBuilder('/api/v1', 'events'),
  serviceAccounts: createPathBuilder('/api/v1', 'serviceaccounts'),
  leases: createPathBuilder('/apis/coordination.k8s.io/v1', 'leases'),
  nodeNetworkStates: createPathBuilder('/apis/nmstate.io/v1beta1', 'nodenetworkstates'),
  plans: createPathBuilder('/apis/forklift.konveyor.io/v1beta1', 'plans'),
  networkMaps: createPathBuilder('/apis/forklift.konveyor.io/v1beta1', 'networkmaps'),
  Deployment: createPathBuilder('/apis/apps/v1', 'deployments'),
  StatefulSet: createPathBuilder('/apis/apps/v1', 'statefulsets'),
  DaemonSet: createPathBuilder('/apis/apps/v1', 'daemonsets'),
  Job: createPathBuilder('/apis/batch/v1', 'jobs'),
  CronJob: createPathBuilder('/apis/batch/v1', 'cronjobs'),
  VirtualMachine: createPathBuilder('/apis/kubevirt.io/v1', 'virtualmachines'),
  VirtualMachineInstance: createPathBuilder('/apis/kubevirt.io/v1', 'virtualmachineinstances'),
  VirtualMachineInstanceReplicaSet: createPathBuilder('/apis/kubevirt.io/v1', 'virtualmachineinstancereplicasets'),
  VirtualMachinePool: createPathBuilder('/apis/pool.kubevirt.io/v1beta1', 'virtualmachinepools'),
};
