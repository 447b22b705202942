import { isIPv6 } from 'node:net';
import { stringify } from 'yaml';
import { formatDuration } from '../config/duration.ts';
import { INSTALLED_FILES, type ObjectData } from '../config/installed.ts';
import type { Provisioning } from '../config/provisioning.ts';
import type { DaemonSettings, NetworkSettings } from '../model/settings.ts';

/** kubectl parses YAML 1.1, where an unquoted `off` or `0100` is not a string. */
export const toYaml = (value: unknown): string =>
  stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });

function buildNetworkKeys(network: NetworkSettings): object {
  return network.type === 'localnet'
    ? { network_type: network.type, physical_network_name: network.physicalNetwork }
    : { bridge_name: network.bridge, replaces_bridge: network.replacesBridge, bridge_resource: network.bridgeResource };
}

function formatListenAddress({ listen }: DaemonSettings): string {
  if (!listen) return 'off';
  if (listen.host === undefined) return String(listen.port);
  return `${isIPv6(listen.host) ? `[${listen.host}]` : listen.host}:${listen.port}`;
}

/**
 * Generates the daemon's files from the parsed settings instead of copying the input, which may contain passwords and
 * paths that do not exist in a pod. Defaults are written explicitly, so that the ConfigMap shows the effective values.
 */
export function buildConfigMapData(
  { configuration, deployment, keyPair }: Provisioning,
  trust: string | undefined,
): ObjectData {
  const { apic, rules, daemon } = configuration;
  const input = {
    aci_config: {
      apic_hosts: apic.hosts,
      apic_tls_cert: trust && INSTALLED_FILES.trust,
      sync_login: { keyfile: INSTALLED_FILES.key, certname: keyPair.certName },
    },
    vmm_lite_config: {
      aaep_monitoring_enabled: true,
      apic_username: apic.username,
      cno_identifier: rules.identifier,
      kubeapi_vlan: rules.kubeapiVlan,
      ...buildNetworkKeys(rules.network),
      bridge_nad_config_file: INSTALLED_FILES.options,
    },
    logging: { controller_log_level: daemon.logLevel },
    daemon: {
      poll_schedule: daemon.pollSchedule,
      subscribe: daemon.subscribe,
      deletion_grace: formatDuration(rules.deletionGraceMs),
      removal_delay: formatDuration(rules.removalDelayMs),
      deletion: rules.deletion,
      check_schedule: daemon.checkSchedule ?? 'off',
      apic_timeout: formatDuration(apic.timeoutMs),
      insecure_skip_tls_verify: apic.skipTlsVerify,
      leader_election: daemon.leaderElection,
      listen: formatListenAddress(daemon),
      deletion_guard: deployment.deletionGuard,
      existing_secret: deployment.existingSecret,
    },
  };
  return {
    [INSTALLED_FILES.configuration]: toYaml(input),
    [INSTALLED_FILES.options]: toYaml(rules.network.options),
    ...(trust && { [INSTALLED_FILES.trust]: trust }),
  };
}
