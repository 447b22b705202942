import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { loadSettings } from '../../src/config/load.ts';
import { UsageError } from '../../src/runtime/errors.ts';

export type FileContents = Record<string, string | Buffer>;

export const PASSWORD = { APIC_PASSWORD: 'secret' };

/** Six lines. Appended lines that are indented belong to `vmm_lite_config`. */
export const MINIMAL = `aci_config:
  apic_hosts: [apic1.example.com]
vmm_lite_config:
  aaep_monitoring_enabled: true
  apic_username: reader
  bridge_name: br-vm
`;
export const WITH_OPTIONS = `${MINIMAL}  bridge_nad_config_file: bridge.yaml\n`;
export const LOCALNET = MINIMAL.replace('bridge_name: br-vm', 'network_type: localnet\n  physical_network_name: aci');

export const withDaemon = (keys: string) => `${MINIMAL}daemon: {${keys}}\n`;
export const withAci = (lines: string) => MINIMAL.replace('vmm_lite_config:', `${lines}\nvmm_lite_config:`);

/** Generates a 1024-bit key, as acc-provision does. */
export const generateRsaKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();

export function withTempDirectory<T>(files: FileContents, callback: (directory: string) => T) {
  const directory = mkdtempSync(join(tmpdir(), 'vmm-lite-config-'));
  try {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), content);
    }
    return callback(directory);
  } catch (error) {
    if (error instanceof UsageError) error.message = error.message.replaceAll(`${directory}/`, '');
    throw error;
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export function loadInput(input: string | Buffer, files: FileContents = {}, env: NodeJS.ProcessEnv = PASSWORD) {
  return withTempDirectory({ 'input.yaml': input, ...files }, (directory) =>
    loadSettings(join(directory, 'input.yaml'), env),
  );
}

/** Returns the error lines of the `UsageError` that `callback` must throw. */
export function captureValidationErrors(callback: () => unknown) {
  try {
    callback();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return error.message.split('\n  ').slice(1);
  }
  return assert.fail('The configuration was accepted.');
}

export const loadValidationErrors = (...args: Parameters<typeof loadInput>) =>
  captureValidationErrors(() => loadInput(...args));

export function loadSingleValidationError(...args: Parameters<typeof loadInput>) {
  const errors = loadValidationErrors(...args);
  assert.equal(errors.length, 1, errors.join('\n'));
  return errors[0];
}
