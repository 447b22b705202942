import type { V1ConfigMap, V1Deployment } from '@kubernetes/client-node';
import { parseJsonObject } from '../../model/json.ts';
import type { Serialized } from '../../model/kubernetes.ts';
import { INSTALL_NAMESPACE } from '../../model/settings.ts';
import type { ClusterReader } from '../access/api.ts';

const CISCO_CONTROLLER = 'aci-containers-controller';
export const CISCO_WEBHOOK = 'aci-containers-webhook';

export const STOP_CISCO_COMMANDS = [
  `kubectl -n ${INSTALL_NAMESPACE} scale deployment ${CISCO_CONTROLLER} ${CISCO_WEBHOOK} --replicas=0`,
  `kubectl delete mutatingwebhookconfiguration ${CISCO_WEBHOOK}`,
];

/** Whether Cisco's controller is running with AAEP monitoring enabled, which is assumed if its config is missing. */
export async function isCiscoMonitoring(api: ClusterReader, signal?: AbortSignal): Promise<boolean> {
  const deployment = await api.find<Serialized<V1Deployment>>(
    { api: '/apis/apps/v1', plural: 'deployments', namespace: INSTALL_NAMESPACE, name: CISCO_CONTROLLER },
    signal,
  );
  if (!deployment?.spec?.replicas && !deployment?.status?.replicas) return false;
  const ref = { api: '/api/v1', plural: 'configmaps', namespace: INSTALL_NAMESPACE, name: 'aci-containers-config' };
  const configMap = await api.find<Pick<V1ConfigMap, 'data'>>(ref, signal);
  const config = parseJsonObject(configMap?.data?.['controller-config']);
  return !config || Boolean(config['aci-aaep-monitoring-enabled']);
}
