import { createHash } from 'node:crypto';
import type { KubernetesObject, V1ConfigMap, V1Deployment, V1Role, V1Secret } from '@kubernetes/client-node';
import { INSTALLED_FILES, type ObjectData } from '../config/installed.ts';
import type { Provisioning } from '../config/provisioning.ts';
import { readKustomizeBase } from './base.ts';
import { buildConfigMapData, toYaml } from './config-map.ts';

const CHECKSUM_ANNOTATION = 'aci.attachmentmonitor/config-checksum';

export interface RenderInputs {
  image: string;
  /** The APIC user's private key, unless an existing Secret contains it. */
  key: string | undefined;
  /** PEM certificates to trust. */
  trust: string | undefined;
}

function requireDefined<T>(value: T | undefined, description: string): T {
  if (value === undefined) throw new Error(`manifests/ lacks ${description}`);
  return value;
}

/** Renders the kustomize base for one input. The output is deterministic. */
export function renderManifests(provisioning: Provisioning, { image, key, trust }: RenderInputs): string {
  const { configuration, deployment } = provisioning;
  const objects = readKustomizeBase();
  const getByKind = <T extends KubernetesObject>(kind: string): T =>
    requireDefined(
      objects.find((object) => object.kind === kind),
      `a ${kind}`,
    ) as T;

  const data = buildConfigMapData(provisioning, trust);
  getByKind<V1ConfigMap>('ConfigMap').data = data;
  if (key) getByKind<V1Secret>('Secret').data = { [INSTALLED_FILES.key]: Buffer.from(key).toString('base64') };
  configureDeployment(getByKind<V1Deployment>('Deployment'), provisioning, image, data);
  if (deployment.hostNetwork) {
    // OpenShift admits such a pod only under this constraint. Elsewhere the rule grants nothing.
    getByKind<V1Role>('Role').rules?.push({
      apiGroups: ['security.openshift.io'],
      resources: ['securitycontextconstraints'],
      resourceNames: ['hostnetwork-v2'],
      verbs: ['use'],
    });
  }
  if (!deployment.deletionGuard) {
    // Without admission policies, nothing would restrict this permission to vmm-lite's own entries on a node.
    const role = getByKind<V1Role>('ClusterRole');
    role.rules = role.rules?.filter(({ resources }) => !resources?.includes('nodes/status'));
  }

  const omittedKinds = [
    ...(deployment.existingSecret ? ['Secret'] : []),
    ...(configuration.daemon.listen ? [] : ['Service']),
    ...(deployment.deletionGuard ? [] : ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding']),
  ];
  const heading = `# Rendered by vmm-lite provision.${key ? " It contains the APIC user's private key." : ''}\n`;
  return (
    heading +
    objects
      .filter(({ kind = '' }) => !omittedKinds.includes(kind))
      .map(toYaml)
      .join('---\n')
  );
}

function configureDeployment(object: V1Deployment, provisioning: Provisioning, image: string, data: ObjectData): void {
  const { pullPolicy, pullSecret, existingSecret, hostNetwork } = provisioning.deployment;
  const { listen, leaderElection } = provisioning.configuration.daemon;
  const spec = requireDefined(object.spec, "the Deployment's spec");
  const pod = requireDefined(spec.template.spec, "the pod's spec");
  const container = requireDefined(pod.containers[0], 'a container');

  // The checksum excludes the key, because the daemon reloads it without a restart.
  const checksum = createHash('sha256').update(JSON.stringify(data)).digest('hex');
  spec.template.metadata = { ...spec.template.metadata, annotations: { [CHECKSUM_ANNOTATION]: checksum } };

  container.image = image;
  if (pullPolicy) container.imagePullPolicy = pullPolicy;
  if (pullSecret) pod.imagePullSecrets = [{ name: pullSecret }];
  if (existingSecret) {
    const sources = pod.volumes?.flatMap(({ projected }) => projected?.sources ?? []);
    requireDefined(sources?.find(({ secret }) => secret)?.secret, "the Secret's volume").name = existingSecret;
  }
  if (listen) {
    requireDefined(container.ports?.[0], 'a port').containerPort = listen.port;
  } else {
    delete container.ports;
    delete container.livenessProbe;
    delete container.readinessProbe;
  }
  if (hostNetwork) {
    pod.hostNetwork = true;
    pod.dnsPolicy = 'ClusterFirstWithHostNet';
    // The old pod occupies its node's port, and there may be no other node for a surge pod.
    spec.strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } };
  }
  if (!leaderElection) {
    spec.replicas = 1;
    spec.strategy = { type: 'Recreate' };
  }
}
