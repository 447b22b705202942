import type { V1ConfigMap, V1Secret } from '@kubernetes/client-node';
import type { ClusterReader } from '../cluster/access/api.ts';
import { hasStatus } from '../cluster/access/error.ts';
import {
  INSTALLED_FILES,
  readInstalledConfiguration,
  readInstalledSecretName,
  readInstalledSettings,
  type ObjectData,
} from '../config/installed.ts';
import type { Configuration } from '../config/load.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE, type Settings } from '../model/settings.ts';
import { UnavailableError } from '../observe/source.ts';
import { UsageError } from '../runtime/errors.ts';

export const INSTALLED_CONFIG_MAP = `the ConfigMap ${INSTALL_NAMESPACE}/${INSTALL_NAME}`;

/** Converts a `UsageError` to an `UnavailableError`: the user did not write this configuration, so the command may continue. */
function parseInstalled<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof UsageError ? new UnavailableError('invalid', error.message) : error;
  }
}

/** The installed daemon's configuration and credentials, for a command that is run without `--config`. */
export class Installation {
  #configMap: Promise<ObjectData> | undefined;
  readonly api: ClusterReader;

  constructor(api: ClusterReader) {
    this.api = api;
  }

  async readConfiguration(): Promise<Configuration> {
    const configMap = await this.#readConfigMap();
    return parseInstalled(() => readInstalledConfiguration(configMap));
  }

  async readSettings(env: NodeJS.ProcessEnv): Promise<Settings> {
    const configMap = await this.#readConfigMap();
    const name = parseInstalled(() => readInstalledSecretName(configMap));
    const secret = await this.#readObjectData('secrets', name);
    const data = typeof secret === 'string' ? {} : secret;
    if (data[INSTALLED_FILES.key] || env.APIC_PASSWORD)
      return parseInstalled(() => readInstalledSettings(configMap, data, env));
    const secretLabel = `Secret ${INSTALL_NAMESPACE}/${name}`;
    const alternatives = "set APIC_PASSWORD to the APIC user's password, or pass --config.";
    throw secret === 'forbidden'
      ? new UnavailableError(
          'forbidden',
          `You may not read the ${secretLabel}.`,
          `Request that RBAC permission, ${alternatives}`,
        )
      : new UnavailableError(
          'missing',
          `No ${secretLabel} contains ${INSTALLED_FILES.key}.`,
          `Add the key to the Secret, ${alternatives}`,
        );
  }

  #readConfigMap(): Promise<ObjectData> {
    return (this.#configMap ??= this.#readObjectData('configmaps', INSTALL_NAME).then((data) => {
      if (typeof data !== 'string') return data;
      const remediation = 'Pass the input file with --config';
      throw data === 'forbidden'
        ? new UnavailableError(data, `You may not read ${INSTALLED_CONFIG_MAP}.`, `${remediation}.`)
        : new UnavailableError(
            data,
            `This cluster lacks ${INSTALLED_CONFIG_MAP}.`,
            `${remediation}, or install with vmm-lite provision.`,
          );
    }));
  }

  async #readObjectData(plural: string, name: string): Promise<ObjectData | 'missing' | 'forbidden'> {
    try {
      const object = await this.api.find<Pick<V1ConfigMap | V1Secret, 'data'>>({
        api: '/api/v1',
        plural,
        namespace: INSTALL_NAMESPACE,
        name,
      });
      return object ? (object.data ?? {}) : 'missing';
    } catch (error) {
      if (hasStatus(error, 403)) return 'forbidden';
      throw error;
    }
  }
}
