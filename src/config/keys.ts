import { apicHosts, listen } from './addresses.ts';
import { defineDurationScalar } from './duration.ts';
import {
  fileName,
  booleanScalar,
  defineIntegerScalar,
  definePatternScalar,
  objectName,
  defineEnumScalar,
} from './scalars.ts';
import { schedule, scheduleOrOff } from './schedule.ts';

const HOUR_MS = 3_600_000;
/** The maximum timer delay, rounded down to days. */
const MAX_GRACE_PERIOD_MS = 24 * 24 * HOUR_MS;
const MAX_REMOVAL_DELAY_MS = 600_000;

const bridgeName = definePatternScalar(
  /^(?!\.\.?$)[\w.-]{1,15}$/,
  'an interface name: at most 15 of a-z, A-Z, 0-9 and "_.-"',
);

export const image = definePatternScalar(
  /^[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d+(?=\/))?(\/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127}|(:\w[\w.-]{0,127})?@sha256:[0-9a-f]{64})$/,
  'an image with a tag or a digest, such as registry.example.com/vmm-lite:1.0',
);

export const ACI_CONFIG = { apic_hosts: apicHosts, apic_tls_cert: fileName };

export const SYNC_LOGIN = {
  keyfile: fileName,
  certfile: fileName,
  certname: definePatternScalar(/^[\w.:@-]{1,64}$/, 'at most 64 of a-z, A-Z, 0-9 and "_.:@-"'),
};

export const VMM_LITE_CONFIG = {
  aaep_monitoring_enabled: booleanScalar,
  apic_username: definePatternScalar(/^(apic[#:][\w.-]+\\)?[\w.@-]{1,64}$/, 'an APIC user name, or apic#DOMAIN\\user'),
  cno_identifier: definePatternScalar(/^[\w.:-]{1,54}$/, 'at most 54 of a-z, A-Z, 0-9 and "_.:-"'),
  kubeapi_vlan: defineIntegerScalar(1, 4094),
  network_type: defineEnumScalar(['bridge', 'localnet']),
  bridge_name: bridgeName,
  replaces_bridge: bridgeName,
  bridge_resource: booleanScalar,
  bridge_nad_config_file: fileName,
  physical_network_name: definePatternScalar(
    /^[\w.-]{1,253}$/,
    'the name of a bridge mapping, of a-z, A-Z, 0-9 and "_.-"',
  ),
};

export const LOGGING = {
  controller_log_level: defineEnumScalar(['trace', 'debug', 'info', 'warn', 'error', 'fatal'], {
    warning: 'warn',
    panic: 'fatal',
  }),
};

export const DAEMON = {
  poll_schedule: schedule,
  subscribe: booleanScalar,
  deletion_grace: defineDurationScalar(0, MAX_GRACE_PERIOD_MS),
  removal_delay: defineDurationScalar(0, MAX_REMOVAL_DELAY_MS),
  deletion: defineEnumScalar(['auto', 'manual']),
  check_schedule: scheduleOrOff,
  apic_timeout: defineDurationScalar(100, HOUR_MS),
  insecure_skip_tls_verify: booleanScalar,
  leader_election: booleanScalar,
  listen,
  image,
  host_network: booleanScalar,
  existing_secret: objectName,
  deletion_guard: booleanScalar,
};

/** The sections of an input file that the daemon reads. */
export const SECTIONS = { aci_config: ACI_CONFIG, vmm_lite_config: VMM_LITE_CONFIG, logging: LOGGING, daemon: DAEMON };
