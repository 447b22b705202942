import { BRIDGE_OPTIONS } from './bridge-options.ts';
import type { KeyPath, ConfigSource } from './source.ts';

/** The controller.conf key for each key path of an input file. */
const CONF_KEY_BY_INPUT_PATH: Readonly<Record<string, string>> = {
  'aci_config.apic_hosts': 'apic-hosts',
  'aci_config.apic_tls_cert': 'apic-cert-path',
  'aci_config.sync_login.keyfile': 'apic-private-key-path',
  'vmm_lite_config.apic_username': 'apic-username',
  'vmm_lite_config.aaep_monitoring_enabled': 'aci-aaep-monitoring-enabled',
  'vmm_lite_config.bridge_name': 'bridge-name',
  'vmm_lite_config.cno_identifier': 'cno-identifier',
  'vmm_lite_config.kubeapi_vlan': 'kubeapi-vlan',
  'logging.controller_log_level': 'log-level',
  'daemon.listen': 'status-port',
};

export function isControllerConf({ root }: ConfigSource): boolean {
  return !('vmm_lite_config' in root) && Object.values(CONF_KEY_BY_INPUT_PATH).some((key) => key in root);
}

/** Converts Cisco's controller.conf to an input and bridge options. Validation errors use the original keys and lines. */
export function fromControllerConf(conf: ConfigSource): { input: ConfigSource; options: ConfigSource } {
  // Go writes 0 for an unset number. Only for `status-port` is 0 meaningful: it disables the listener.
  const getConfValue = (key: string): unknown =>
    conf.root[key] === '0' && /^(mtu|kubeapi-vlan)$/.test(key) ? null : conf.root[key];

  const root: Record<string, unknown> = {};
  for (const [inputPath, key] of Object.entries(CONF_KEY_BY_INPUT_PATH)) {
    const parents = inputPath.split('.');
    const leaf = parents.pop() ?? inputPath;
    parents.reduce((section, name) => (section[name] ??= {}) as typeof root, root)[leaf] = getConfValue(key);
  }
  const toConfPath = (path: KeyPath): KeyPath => {
    const names = path.filter((part) => typeof part === 'string');
    return [CONF_KEY_BY_INPUT_PATH[names.join('.')] ?? names.join('.'), ...path.slice(names.length)];
  };
  return {
    input: {
      root,
      isDuplicate: (path) => conf.isDuplicate(toConfPath(path)),
      report: (path, message) => conf.report(toConfPath(path), message),
    },
    options: { ...conf, root: Object.fromEntries(Object.keys(BRIDGE_OPTIONS).map((key) => [key, getConfValue(key)])) },
  };
}
