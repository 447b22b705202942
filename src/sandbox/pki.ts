import { KeyObject } from 'node:crypto';
import { loadX509 } from '../runtime/x509.ts';
import { LOOPBACK } from './loopback.ts';

/** Both values are PEM-encoded. */
export interface SandboxKeyPair {
  key: string;
  cert: string;
}

const DAY_MS = 86_400_000;

/** Creates an RSA certificate. Without `address` it names no host, like APIC's factory certificate. */
export async function createSelfSignedCertificate(name: string, address?: string): Promise<SandboxKeyPair> {
  const algorithm = {
    name: 'RSASSA-PKCS1-v1_5',
    hash: 'SHA-256',
    modulusLength: 2048,
    publicExponent: new Uint8Array([1, 0, 1]),
  };
  const keys = await crypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const { BasicConstraintsExtension, SubjectAlternativeNameExtension, X509CertificateGenerator } = await loadX509();
  const cert = await X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [name] }],
    keys,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
    extensions: [
      new BasicConstraintsExtension(true, undefined, true),
      ...(address ? [new SubjectAlternativeNameExtension([{ type: 'ip', value: address }])] : []),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { key, cert: `${cert.toString('pem')}\n` };
}

export const createLoopbackCertificate = (name: string): Promise<SandboxKeyPair> =>
  createSelfSignedCertificate(name, LOOPBACK);
