import { parseAllDocuments } from 'yaml';
import { withAci } from '../config/files.ts';

/** An input in which every key has a non-default value. It references ca.pem and b.yaml. */
export const EVERY_KEY = `${withAci('  apic_tls_cert: ca.pem\n  sync_login: {certname: "0100"}')}  cno_identifier: "no"
  kubeapi_vlan: 7
  replaces_bridge: "1e3"
  bridge_resource: true
  bridge_nad_config_file: b.yaml
logging: {controller_log_level: debug}
daemon:
  poll_schedule: 0 * * * * *
  subscribe: false
  deletion_grace: 1h30m
  removal_delay: 90s
  deletion: manual
  check_schedule: 0 0 * * * *
  apic_timeout: 1500ms
  insecure_skip_tls_verify: true
  leader_election: false
  listen: "[::]:9000"
`;

/** The first object of each kind in rendered manifests, parsed as YAML 1.1 like kubectl. */
export function indexManifestsByKind(manifests: string) {
  const objects = parseAllDocuments(manifests, { version: '1.1' }).map((document) => document.toJS());
  return Object.fromEntries(objects.reverse().map((object) => [object.kind, object]));
}

export const getPodSpec = (objects: ReturnType<typeof indexManifestsByKind>) => objects.Deployment.spec.template.spec;
