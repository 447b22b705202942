import type { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { readPath } from '../config/files.ts';
import type { Configuration } from '../config/load.ts';
import { parseCertificates } from '../config/pem.ts';
import { type Pins, validatePins, formatPins, parsePins, getPinnedPem } from '../config/pins.ts';
import { RejectedError, TransientError, UsageError } from '../runtime/errors.ts';
import { escapeUnprintable } from '../runtime/text.ts';
import { type PresentedCertificate, probeCertificate } from './certificate-probe.ts';
import type { UserTerminal } from './terminal.ts';
import { PUBLIC_FILE_MODE, replaceFile } from './write.ts';

type ApicSettings = Configuration['apic'];

export interface PinningOptions {
  apic: ApicSettings;
  pinPath: string;
  /** Fingerprints that the user has accepted with `--accept-fingerprint`. */
  accepted: readonly string[];
}

/** Parses a SHA-256 fingerprint in the forms that browsers, openssl and this program print. */
export function parseFingerprint(text: string): string | undefined {
  const digits = text.replace(/^\s*sha-?256( fingerprint)?[:= ]/i, '').replace(/[:\s]/g, '');
  return /^[0-9a-f]{64}$/i.test(digits) ? digits.toUpperCase().replace(/..(?!$)/g, '$&:') : undefined;
}

function readPins(path: string): Pins {
  const content = readPath(path);
  const validationError = validatePins(content);
  if (validationError) throw new UsageError(`${path} ${validationError}`);
  return parsePins(content);
}

/** False if `apic_tls_cert` names a user-provided file, which pinning must not replace. */
export const isPinnable = ({ apic: { trust }, pinPath }: PinningOptions): boolean =>
  !trust || ('file' in trust && trust.file === resolve(pinPath));

/** Returns the daemon's trusted certificates as PEM, or undefined for the public CAs. Makes no network request. */
export function readTrustedCertificates(
  { apic: { trust, hosts }, pinPath }: PinningOptions,
  terminal: UserTerminal,
): string | undefined {
  if (trust) return parseCertificates('file' in trust ? readFileSync(trust.file, 'utf8') : trust.text).join('');
  const pins = readPins(pinPath);
  const unpinned = hosts.filter((host) => !pins.has(host));
  if (unpinned.length === hosts.length) return undefined;
  for (const host of unpinned) terminal.warn(`${pinPath} has no certificate of ${host}; add it with --fetch-certs.`);
  return getPinnedPem(hosts, pins);
}

/** Fetches each controller's certificate, and pins the untrusted ones after the user confirms them. */
export async function pinControllers(
  { apic, pinPath, accepted }: PinningOptions,
  terminal: UserTerminal,
): Promise<void> {
  const pins = readPins(pinPath);
  const probeResults = await Promise.all(apic.hosts.map((host) => probeCertificate(host, apic.timeoutMs)));
  const presented = probeResults.filter((result) => result.kind === 'presented');
  const failures = probeResults.flatMap((result) =>
    result.kind === 'unreachable' ? [`Cannot reach ${result.host}: ${result.cause}.`] : [],
  );
  if (presented.length === 0) throw new TransientError(failures.join('\n'));
  for (const failure of failures) terminal.warn(failure);

  // Pins replace the public CAs, so one untrusted controller means pinning all.
  if (presented.every(({ isTrusted }) => isTrusted) && !apic.hosts.some((host) => pins.has(host))) {
    return terminal.printInfo("This machine's CAs verify the controllers' certificates, so nothing is pinned.");
  }
  const notYetPinned = presented.filter(
    ({ host, certificate }) => pins.get(host)?.fingerprint256 !== certificate.fingerprint256,
  );
  if (notYetPinned.length === 0)
    return terminal.printInfo(`The controllers present the certificates pinned in ${pinPath}.`);

  const untrusted = notYetPinned.filter(({ isTrusted }) => !isTrusted);
  for (const result of untrusted) terminal.printInfo(describeCertificate(result, pins.get(result.host)));
  await confirmCertificates(untrusted, accepted, terminal);
  for (const { host, certificate } of notYetPinned) pins.set(host, certificate);
  replaceFile(pinPath, formatPins(pins), PUBLIC_FILE_MODE);
  terminal.printInfo(`Pinned in ${pinPath}.`);
}

function describeCertificate({ host, certificate }: PresentedCertificate, pinned: X509Certificate | undefined): string {
  return [
    `${host} presents ${pinned ? 'a certificate that DIFFERS from the pinned one' : 'a certificate that is not trusted yet'}:`,
    `  Subject  ${escapeUnprintable((certificate.subject ?? '').replaceAll('\n', ', '))}`,
    `  Expires  ${certificate.validTo}`,
    `  SHA-256  ${certificate.fingerprint256}`,
  ].join('\n');
}

async function confirmCertificates(
  untrusted: PresentedCertificate[],
  accepted: readonly string[],
  terminal: UserTerminal,
): Promise<void> {
  const unconfirmed = untrusted.filter(({ certificate }) => !accepted.includes(certificate.fingerprint256));
  if (unconfirmed.length === 0) return;
  const hosts = unconfirmed.map(({ host }) => host).join(', ');
  const outcome = 'Nothing was pinned, and no password was sent.';
  if (accepted.length > 0) throw new RejectedError(`No --accept-fingerprint matches ${hosts}. ${outcome}`);
  const isConfirmed = await terminal.confirm("Compare with each controller's own certificate. Trust and pin?");
  if (isConfirmed === undefined) {
    throw new RejectedError(
      `${outcome} Compare with each controller's own certificate, then repeat with --accept-fingerprint SHA256 for each.`,
    );
  }
  if (!isConfirmed) throw new RejectedError(outcome);
}
