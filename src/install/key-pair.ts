import { type KeyObject, X509Certificate, createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';
import { statSync } from 'node:fs';
import { parseCertificates } from '../config/pem.ts';
import type { Provisioning } from '../config/provisioning.ts';
import { UsageError } from '../runtime/errors.ts';
import { loadX509 } from '../runtime/x509.ts';
import type { UserTerminal } from './terminal.ts';
import { PRIVATE_FILE_MODE, PUBLIC_FILE_MODE, createFile } from './write.ts';

const ALGORITHM = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
const VALID_DAYS = 3650;

export interface KeyPair {
  /** PEM. Undefined if the key exists only in an existing Secret. */
  key: string | undefined;
  certificate: X509Certificate;
}

type KeyPairFiles = Provisioning['keyPair'];

const toPem = (key: KeyObject): string => key.export({ type: 'pkcs8', format: 'pem' }).toString();

/** Returns the public key from the key file or the certificate file. Throws if both exist and do not match. */
export function getPublicKey({ key, certificate }: KeyPairFiles): KeyObject | undefined {
  const derivedKey = key.text === undefined ? undefined : createPublicKey(createPrivateKey(key.text));
  const certificateKey = parseCertificates(certificate.text ?? '')[0]?.publicKey;
  if (derivedKey && certificateKey && !derivedKey.equals(certificateKey)) {
    throw new UsageError(
      `${certificate.path} is not the certificate of ${key.path}. Name a pair in aci_config.sync_login.`,
    );
  }
  return derivedKey ?? certificateKey;
}

/** Reuses the existing key and certificate files, and generates the missing ones. */
export async function ensureKeyPair(
  { keyPair: files, deployment, configuration }: Provisioning,
  terminal: UserTerminal,
): Promise<KeyPair> {
  getPublicKey(files);
  const [certificate] = parseCertificates(files.certificate.text ?? '');
  if (certificate && files.key.text === undefined) {
    if (deployment.existingSecret) return { key: undefined, certificate };
    throw new UsageError(
      `${files.certificate.path} exists without its key, ${files.key.path}. ` +
        'Restore the key, name the Secret that contains it in daemon.existing_secret, or move the certificate away.',
    );
  }

  const key =
    files.key.text === undefined
      ? generateKey(files.key.path, terminal)
      : loadExistingKey(files.key.path, files.key.text, terminal);
  if (certificate) return { key: toPem(key), certificate };
  const newCertificate = await createSelfSignedCertificate(key, configuration.apic.username);
  createFile(files.certificate.path, newCertificate.toString(), PUBLIC_FILE_MODE);
  terminal.printInfo(`Created the certificate ${files.certificate.path}.`);
  return { key: toPem(key), certificate: newCertificate };
}

function generateKey(path: string, terminal: UserTerminal): KeyObject {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  createFile(path, toPem(privateKey), PRIVATE_FILE_MODE);
  terminal.printInfo(`Created the key ${path}. Keep it: each later run reuses it.`);
  return privateKey;
}

function loadExistingKey(path: string, text: string, terminal: UserTerminal): KeyObject {
  if (process.platform !== 'win32' && (statSync(path).mode & 0o077) !== 0) {
    terminal.warn(`The key file is accessible to other users. Run: chmod 600 ${path}`);
  }
  return createPrivateKey(text);
}

async function createSelfSignedCertificate(key: KeyObject, username: string): Promise<X509Certificate> {
  const { subtle } = crypto;
  const spki = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const { X509CertificateGenerator } = await loadX509();
  const certificate = await X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [username] }],
    // APIC's clock may be behind.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + VALID_DAYS * DAY_MS),
    signingAlgorithm: ALGORITHM,
    keys: {
      privateKey: await subtle.importKey('pkcs8', key.export({ type: 'pkcs8', format: 'der' }), ALGORITHM, false, [
        'sign',
      ]),
      publicKey: await subtle.importKey('spki', spki, ALGORITHM, true, ['verify']),
    },
  });
  return new X509Certificate(Buffer.from(certificate.rawData));
}
