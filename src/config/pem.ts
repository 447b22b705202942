import { X509Certificate, createPrivateKey } from 'node:crypto';
import type { FileContent } from './files.ts';

/** Returns an error message if `content` cannot sign APIC requests. The message never includes the content. */
export function validatePrivateKey(content: FileContent): string | undefined {
  if (content.kind !== 'read') return content.cause;
  if (content.bytes.includes('ENCRYPTED')) return 'is protected by a passphrase; remove it with openssl pkey';
  try {
    const type = createPrivateKey(content.bytes).asymmetricKeyType;
    return type === 'rsa' ? undefined : `contains a key of type ${type}, but APIC requires RSA`;
  } catch {
    return content.bytes.includes('BEGIN CERTIFICATE')
      ? 'contains a certificate, not a key'
      : 'is not a PEM private key';
  }
}

/** Parses the certificates in `text`, ignoring any private key. */
export function parseCertificates(text: string): X509Certificate[] {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]*(?:-----END CERTIFICATE-----)?/g) ?? [];
  return blocks.map((block) => new X509Certificate(block));
}

export function validateCertificates(content: FileContent): string | undefined {
  if (content.kind !== 'read') return content.cause;
  try {
    if (parseCertificates(content.bytes.toString()).length > 0) return undefined;
    return 'contains no PEM certificate; convert a DER file with openssl x509 -inform der';
  } catch {
    return 'contains a corrupt or truncated certificate';
  }
}
