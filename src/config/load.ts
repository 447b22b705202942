import { dirname } from 'node:path';
import type { ApicLogin, Pem, Settings } from '../model/settings.ts';
import { createDirectoryStore, createMemoryStore, readPath } from './files.ts';
import { type Configuration, type ParsedInput, type ConfigOrigin, readInput } from './input.ts';
import { validatePrivateKey } from './pem.ts';
import { PIN_FILE, validatePins, parsePins, getPinnedPem } from './pins.ts';

export type { Configuration };

export const createFileOrigin = (path: string): ConfigOrigin => ({
  name: path,
  content: readPath(path),
  files: createDirectoryStore(dirname(path)),
});

export function createMemoryOrigin(name: string, texts: ReadonlyMap<string, string>): ConfigOrigin {
  const files = createMemoryStore(texts);
  return { name, content: files.read(name), files };
}

/** Throws a `UsageError` that lists every validation error with its file, line and key. */
export const loadSettings = (path: string, env: NodeJS.ProcessEnv): Settings =>
  readSettings(createFileOrigin(path), env);

/** Like `loadSettings`, for commands that do not log in to APIC. */
export const loadConfiguration = (path: string): Configuration => readConfiguration(createFileOrigin(path));

export const readConfiguration = (origin: ConfigOrigin): Configuration =>
  readInput(origin, (input) => input.configuration);

export function readSettings(origin: ConfigOrigin, env: NodeJS.ProcessEnv): Settings {
  return readInput(origin, (input) => {
    const { configuration } = input;
    const trust = configuration.apic.trust ?? readPinnedCertificates(input);
    const login = readLogin(input, env.APIC_PASSWORD ?? '');
    return { ...configuration, apic: { ...configuration.apic, ...(trust && { trust }), login } };
  });
}

/** Reads the certificates that `provision` pinned next to the input file. Commands trust them, as the installed daemon does. */
function readPinnedCertificates({ configuration: { apic }, files, source }: ParsedInput): Pem | undefined {
  const content = files.read(PIN_FILE);
  const fileError = validatePins(content);
  if (fileError) source.report(['aci_config', 'apic_hosts'], `${files.resolvePath(PIN_FILE)} ${fileError}`);
  const text = fileError ? undefined : getPinnedPem(apic.hosts, parsePins(content));
  return text ? { text } : undefined;
}

function readLogin({ configuration, keyPair, files, syncLogin }: ParsedInput, password: string): ApicLogin {
  const { keyFile, certName } = keyPair;
  const content = files.read(keyFile);
  if (content.kind === 'missing' && password) return { kind: 'password', password };

  const isNameKnown = syncLogin.has('keyfile') ? 'keyfile' in syncLogin.values : configuration.apic.username !== '';
  const fileError = validatePrivateKey(content);
  if (fileError && isNameKnown) {
    const advice = content.kind === 'missing' ? '; generate a key with vmm-lite provision, or set APIC_PASSWORD' : '';
    syncLogin.report('keyfile', `${files.resolvePath(keyFile)} ${fileError}${advice}`);
  }
  return { kind: 'key', key: files.getPem(keyFile), certName };
}
