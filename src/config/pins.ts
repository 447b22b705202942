import type { X509Certificate } from 'node:crypto';
import type { FileContent } from './files.ts';
import { parseCertificates, validateCertificates } from './pem.ts';

/** The pinned certificates, next to the input file. A comment line names each one's controller, so fabrics can share the file. */
export const PIN_FILE = 'apic-pinned.pem';

/** Each controller's pinned certificate, by its origin, such as `https://apic1.example.com`. */
export type Pins = Map<string, X509Certificate>;

export function validatePins(content: FileContent): string | undefined {
  const fileError = content.kind === 'missing' ? undefined : validateCertificates(content);
  return fileError && `${fileError}. Delete it, and run vmm-lite provision --fetch-certs.`;
}

/** Parses `content`, which must have passed `validatePins`. */
export function parsePins(content: FileContent): Pins {
  const entries = content.kind === 'read' ? content.bytes.toString().split(/^# /m) : [];
  return new Map(
    entries.flatMap((entry) => parseCertificates(entry).map((pin) => [entry.split(/\s/)[0] ?? '', pin] as const)),
  );
}

export const formatPins = (pins: Pins): string =>
  [...pins].map(([host, pin]) => `# ${host}\n${pin.toString()}`).join('');

/** Returns the pinned certificates of `hosts` as PEM, or undefined if none is pinned. */
export function getPinnedPem(hosts: readonly string[], pins: Pins): string | undefined {
  return [...new Set(hosts.map((host) => pins.get(host)?.toString() ?? ''))].join('') || undefined;
}
