import type { ApicSettings, DaemonSettings, Rules } from '../model/settings.ts';
import { findClosestMatch } from '../runtime/closest-match.ts';
import { fromControllerConf, isControllerConf } from './controller-conf.ts';
import type { FileContent, FileStore } from './files.ts';
import { ACI_CONFIG, DAEMON, LOGGING, SECTIONS, SYNC_LOGIN, VMM_LITE_CONFIG } from './keys.ts';
import { type ConfigValidationError, createConfigurationError } from './validation-errors.ts';
import { readNetwork } from './network.ts';
import { validateCertificates } from './pem.ts';
import { type Section, readSection } from './section.ts';
import { type ConfigSource, parseSource } from './source.ts';

/** All settings except the APIC login, which not every command needs. */
export interface Configuration {
  apic: Omit<ApicSettings, 'login'>;
  rules: Rules;
  daemon: DaemonSettings;
}

/** A configuration file, and the store of the files that it references. */
export interface ConfigOrigin {
  name: string;
  content: FileContent;
  files: FileStore;
}

/** A partially parsed input file. If it has validation errors, required values may be empty. */
export interface ParsedInput {
  configuration: Configuration;
  keyPair: { keyFile: string; certFile: string; certName: string };
  /** The files that the configuration references, whether or not they exist. */
  referencedFiles: string[];
  source: ConfigSource;
  files: FileStore;
  syncLogin: Section<typeof SYNC_LOGIN>;
  daemon: Section<typeof DAEMON>;
}

/** Parses the common settings, calls `readRemaining` for the others, and throws all validation errors together. */
export function readInput<T>({ name, content, files }: ConfigOrigin, readRemaining: (input: ParsedInput) => T): T {
  if (content.kind !== 'read') throw createConfigurationError([{ file: name, message: content.cause }]);
  const errors: ConfigValidationError[] = [];
  const parsed = parseSource(name, content.bytes, errors);
  if (!parsed) throw createConfigurationError(errors);
  if (Object.keys(parsed.root).length === 0) {
    throw createConfigurationError([
      { file: name, message: 'is empty; vmm-lite provision --sample prints one to start from' },
    ]);
  }
  const { input, options } = isControllerConf(parsed)
    ? fromControllerConf(parsed)
    : { input: parsed, options: undefined };
  const result = readRemaining(readSections(input, options, files, errors));
  if (errors.length > 0) throw createConfigurationError(errors);
  return result;
}

function readSections(
  source: ConfigSource,
  inlineOptions: ConfigSource | undefined,
  files: FileStore,
  errors: ConfigValidationError[],
): ParsedInput {
  const aci = readSection(source, ['aci_config'], ACI_CONFIG, 'ignored');
  const syncLogin = readSection(source, ['aci_config', 'sync_login'], SYNC_LOGIN, 'ignored');
  const vmm = readSection(source, ['vmm_lite_config'], VMM_LITE_CONFIG, 'rejected');
  const logging = readSection(source, ['logging'], LOGGING, 'ignored');
  const daemon = readSection(source, ['daemon'], DAEMON, 'rejected');
  reportMisplacedKeys(source);

  aci.require('apic_hosts', 'the APIC controllers');
  vmm.require('apic_username', 'the APIC user that reads the fabric');
  vmm.require('aaep_monitoring_enabled', 'set it to true');
  if (vmm.values.aaep_monitoring_enabled === false) {
    vmm.report('aaep_monitoring_enabled', 'must be true: monitoring AAEPs is all that vmm-lite does');
  }

  const trustFile = aci.values.apic_tls_cert;
  const trustError = trustFile && validateCertificates(files.read(trustFile));
  if (trustError) aci.report('apic_tls_cert', `${files.resolvePath(trustFile)} ${trustError}`);

  const { apic_username: username = '', kubeapi_vlan: kubeapiVlan } = vmm.values;
  const configuration: Configuration = {
    apic: {
      hosts: [...new Set(aci.values.apic_hosts)],
      username,
      ...(trustFile && { trust: files.getPem(trustFile) }),
      skipTlsVerify: daemon.values.insecure_skip_tls_verify ?? false,
      timeoutMs: daemon.values.apic_timeout ?? 30_000,
    },
    rules: {
      identifier: vmm.values.cno_identifier ?? 'cno',
      ...(kubeapiVlan && { kubeapiVlan }),
      deletionGraceMs: daemon.values.deletion_grace ?? 20 * 60_000,
      removalDelayMs: daemon.values.removal_delay ?? 5000,
      deletion: daemon.values.deletion ?? 'auto',
      network: readNetwork(vmm, inlineOptions ?? openOptionsFile(vmm, files, errors)),
    },
    daemon: toDaemonSettings(daemon, logging),
  };
  const keyPair = {
    keyFile: syncLogin.values.keyfile ?? `user-${username}.key`,
    certFile: syncLogin.values.certfile ?? `user-${username}.crt`,
    certName: syncLogin.values.certname ?? getDefaultCertName(username),
  };
  const fileNames = [keyPair.keyFile, keyPair.certFile, trustFile, vmm.values.bridge_nad_config_file];
  const referencedFiles = fileNames.filter((name) => name !== undefined);
  return { configuration, keyPair, referencedFiles, source, files, syncLogin, daemon };
}

function toDaemonSettings({ values }: Section<typeof DAEMON>, logging: Section<typeof LOGGING>): DaemonSettings {
  const { listen = { port: 8091 }, check_schedule: checkSchedule = '0 */5 * * * *' } = values;
  return {
    pollSchedule: values.poll_schedule ?? '*/30 * * * * *',
    ...(checkSchedule !== 'off' && { checkSchedule }),
    subscribe: values.subscribe ?? true,
    leaderElection: values.leader_election ?? true,
    ...(listen !== 'off' && { listen }),
    logLevel: logging.values.controller_log_level ?? 'info',
  };
}

/** An APIC username may contain `@`. A certificate name may not, and has at most 64 characters. */
const getDefaultCertName = (username: string): string => `${username.replaceAll('@', '_').slice(0, 60)}.crt`;

function openOptionsFile(
  vmm: Section<typeof VMM_LITE_CONFIG>,
  files: FileStore,
  errors: ConfigValidationError[],
): ConfigSource | undefined {
  const name = vmm.values.bridge_nad_config_file;
  if (name === undefined) return undefined;
  const content = files.read(name);
  if (content.kind === 'read') return parseSource(files.resolvePath(name), content.bytes, errors);
  vmm.report('bridge_nad_config_file', `${files.resolvePath(name)} ${content.cause}`);
  return undefined;
}

/** Unknown sections are ignored as acc-provision's, so this reports unindented keys and misspelled section names. */
function reportMisplacedKeys(source: ConfigSource): void {
  const sections = Object.entries({ ...SECTIONS, 'aci_config.sync_login': SYNC_LOGIN });
  for (const key of Object.keys(source.root).filter((name) => !Object.hasOwn(SECTIONS, name))) {
    const parentSection = sections.find(([, shape]) => Object.hasOwn(shape, key))?.[0];
    const suggestion = findClosestMatch(key, ['daemon']) ?? (/^vmm.?lite/i.test(key) ? 'vmm_lite_config' : undefined);
    if (parentSection) source.report([key], `belongs under ${parentSection}; indent it there`);
    else if (suggestion) source.report([key], `is not a known section; did you mean ${suggestion}?`);
  }
}
