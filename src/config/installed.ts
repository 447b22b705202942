import { INSTALL_NAME, type Settings } from '../model/settings.ts';
import { type ConfigOrigin, readInput } from './input.ts';
import { type Configuration, createMemoryOrigin, readConfiguration, readSettings } from './load.ts';

/** The keys of the installation's ConfigMap and Secret, which its pods mount as files in one directory. */
export const INSTALLED_FILES = {
  configuration: 'config.yaml',
  options: 'bridge-options.yaml',
  trust: 'apic-ca.pem',
  key: 'user.key',
} as const;

/** An object's `data` as the API server returns it: text in a ConfigMap, base64 in a Secret. */
export type ObjectData = Readonly<Record<string, string>>;

function createInstalledOrigin(configMap: ObjectData, secret: ObjectData = {}): ConfigOrigin {
  const decoded = Object.entries(secret).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()] as const);
  return createMemoryOrigin(INSTALLED_FILES.configuration, new Map([...decoded, ...Object.entries(configMap)]));
}

/** Returns the installed daemon's settings. If `secret` has no private key, the login uses `APIC_PASSWORD`. */
export function readInstalledSettings(configMap: ObjectData, secret: ObjectData, env: NodeJS.ProcessEnv): Settings {
  return readSettings(createInstalledOrigin(configMap, secret), env);
}

/** Like `readInstalledSettings`, for commands that do not log in to APIC. */
export const readInstalledConfiguration = (configMap: ObjectData): Configuration =>
  readConfiguration(createInstalledOrigin(configMap));

/** The name of the Secret that the Deployment mounts. */
export function readInstalledSecretName(configMap: ObjectData): string {
  return readInput(createInstalledOrigin(configMap), ({ daemon }) => daemon.values.existing_secret ?? INSTALL_NAME);
}
