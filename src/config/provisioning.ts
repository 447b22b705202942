import { type ParsedInput, type ConfigOrigin, readInput } from './input.ts';
import { SECTIONS, image } from './keys.ts';
import { validateCertificates, validatePrivateKey } from './pem.ts';
import { definePatternScalar, objectName, defineEnumScalar } from './scalars.ts';
import { readSection } from './section.ts';
import type { Configuration } from './load.ts';
import { isMapping } from './source.ts';

export const REGISTRY = {
  image_prefix: definePatternScalar(
    /^[a-zA-Z0-9][\w.:/-]*$/,
    'a registry and path, such as registry.example.com/network',
  ),
  image_pull_secret: objectName,
};
export const KUBE_CONFIG = { image_pull_policy: defineEnumScalar(['Always', 'IfNotPresent', 'Never']) };
/** Cisco's repositories do not contain a vmm-lite image. */
const CISCO_PREFIX = /(^|\/)noiro(labs)?$/;

export interface DeploymentSettings {
  image: string | undefined;
  pullSecret: string | undefined;
  pullPolicy: string | undefined;
  hostNetwork: boolean;
  existingSecret: string | undefined;
  deletionGuard: boolean;
}

/** A file of the key pair, which need not exist yet. */
export interface KeyPairFile {
  path: string;
  text: string | undefined;
}

/** The settings that `provision` reads from an input file. */
export interface Provisioning {
  configuration: Configuration;
  deployment: DeploymentSettings;
  keyPair: { key: KeyPairFile; certificate: KeyPairFile; certName: string };
  /** The paths of the files that the input references. */
  referencedPaths: string[];
  /** The acc-provision sections and keys that vmm-lite ignores. */
  skipped: string[];
}

export const isImage = (text: string): boolean => image.safeParse(text).success;

/** `version` is the tag of the image derived from `registry.image_prefix`. */
export function readProvisioning(origin: ConfigOrigin, version: string): Provisioning {
  return readInput(origin, (input) => {
    const { configuration, keyPair, files, source } = input;
    if (configuration.apic.username.includes('\\')) {
      source.report(
        ['vmm_lite_config', 'apic_username'],
        'must be a local APIC user: a remote user has no certificate',
      );
    }
    if (keyPair.certName.includes('@'))
      input.syncLogin.report('certname', 'must not contain @, which APIC rejects in a certificate name');
    const key = readKeyPairFile(input, 'keyfile');
    const certificate = readKeyPairFile(input, 'certfile');
    return {
      configuration,
      deployment: readDeployment(input, version),
      keyPair: { key, certificate, certName: keyPair.certName },
      referencedPaths: input.referencedFiles.map((name) => files.resolvePath(name)),
      skipped: listSkippedKeys(input),
    };
  });
}

function readKeyPairFile({ keyPair, files, syncLogin }: ParsedInput, key: 'keyfile' | 'certfile'): KeyPairFile {
  const [name, validate] =
    key === 'keyfile' ? [keyPair.keyFile, validatePrivateKey] : [keyPair.certFile, validateCertificates];
  const path = files.resolvePath(name);
  const content = files.read(name);
  const fileError = content.kind === 'missing' ? undefined : validate(content);
  if (fileError) syncLogin.report(key, `${path} ${fileError}`);
  return { path, text: content.kind === 'read' ? content.bytes.toString() : undefined };
}

function readDeployment({ source, daemon, configuration }: ParsedInput, version: string): DeploymentSettings {
  const registry = readSection(source, ['registry'], REGISTRY, 'ignored');
  const kubeConfig = readSection(source, ['kube_config'], KUBE_CONFIG, 'ignored');
  const prefix = registry.values.image_prefix?.replace(/\/+$/, '');
  const prefixedImage = prefix && !CISCO_PREFIX.test(prefix) ? `${prefix}/vmm-lite:${version}` : undefined;
  if (prefixedImage && !isImage(prefixedImage))
    registry.report('image_prefix', `results in ${prefixedImage}, which is not a valid image name`);

  const { listen } = configuration.daemon;
  if (listen && (!['0.0.0.0', '::'].includes(listen.host ?? '::') || listen.port < 1024)) {
    daemon.report(
      'listen',
      'in a pod, must be off, or a port from 1024 with no host but 0.0.0.0 or [::], for the probes to reach it',
    );
  }
  return {
    image: daemon.values.image ?? prefixedImage,
    pullSecret: registry.values.image_pull_secret,
    pullPolicy: kubeConfig.values.image_pull_policy,
    hostNetwork: daemon.values.host_network ?? false,
    existingSecret: daemon.values.existing_secret,
    deletionGuard: daemon.values.deletion_guard ?? true,
  };
}

function listSkippedKeys({ source: { root } }: ParsedInput): string[] {
  const knownSections = new Map<string, object>(
    Object.entries({ ...SECTIONS, registry: REGISTRY, kube_config: KUBE_CONFIG }),
  );
  return Object.entries(root).flatMap(([section, content]) => {
    const shape = knownSections.get(section);
    if (!shape) return [section];
    const keys = isMapping(content) ? Object.keys(content) : [];
    return keys.filter((key) => !Object.hasOwn(shape, key) && key !== 'sync_login').map((key) => `${section}.${key}`);
  });
}
