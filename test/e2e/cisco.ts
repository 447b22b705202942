import { INSTALL_NAMESPACE as namespace } from '../../src/model/settings.ts';
import { MONITOR_CRD } from '../../src/model/monitor.ts';

function buildDeployment(name: string) {
  const labels = { name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: `registry.example.com/${name}:1` }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: { replicas: 1, selector: { matchLabels: labels }, template },
  };
}

/** Cisco's AaepMonitor CRD, whose status has one field. */
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: MONITOR_CRD },
  spec: {
    group: 'aci.attachmentmonitor',
    scope: 'Cluster',
    names: { kind: 'AaepMonitor', plural: 'aaepmonitors' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: {
            type: 'object',
            properties: {
              spec: { type: 'object', properties: { aaeps: { type: 'array', items: { type: 'string' } } } },
              status: { type: 'object', properties: { status: { type: 'string' } } },
            },
          },
        },
      },
    ],
  },
};

/** Its service does not exist, so it denies every NAD deletion, as Cisco's webhook does for managed NADs. */
const WEBHOOK = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'aci-containers-webhook' },
  webhooks: [
    {
      name: 'nad.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { name: 'absent', namespace } },
      rules: [
        {
          apiGroups: ['k8s.cni.cncf.io'],
          apiVersions: ['v1'],
          resources: ['network-attachment-definitions'],
          operations: ['DELETE'],
        },
      ],
    },
  ],
};

/** Returns the objects of Cisco's installation that affect vmm-lite. None of their pods runs. */
export function buildCiscoManifests(user: { key: string; cert: string }) {
  const config = JSON.stringify({ 'aci-aaep-monitoring-enabled': true, 'bridge-name': 'br-vm' });
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels: { 'openshift.io/run-level': '0' } } },
    CRD,
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'aci-containers-config', namespace },
      data: { 'controller-config': config },
    },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'aci-user-cert', namespace },
      data: { 'user.key': btoa(user.key), 'user.crt': btoa(user.cert) },
    },
    buildDeployment('aci-containers-controller'),
    buildDeployment('aci-containers-webhook'),
    WEBHOOK,
  ];
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}
