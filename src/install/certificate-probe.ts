import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import { getErrorMessage } from '../runtime/errors.ts';

export interface PresentedCertificate {
  kind: 'presented';
  host: string;
  certificate: X509Certificate;
  /** Whether the certificate is valid for `host` according to this machine's CAs. */
  isTrusted: boolean;
}

export type CertificateProbeResult = PresentedCertificate | { kind: 'unreachable'; host: string; cause: string };

/** Gets a controller's certificate from a TLS handshake, and sends no request. */
export function probeCertificate(host: string, timeoutMs: number): Promise<CertificateProbeResult> {
  const url = new URL(host);
  const name = url.hostname.replace(/^\[|\]$/g, '');
  return new Promise((resolve) => {
    const servername = isIP(name) ? undefined : name;
    const socket = connect({ host: name, port: Number(url.port || 443), servername, rejectUnauthorized: false });
    const finishProbe = (result: CertificateProbeResult): void => {
      clearTimeout(timer);
      socket.destroy();
      resolve(result);
    };
    const failProbe = (cause: string): void => finishProbe({ kind: 'unreachable', host, cause });
    const timer = setTimeout(() => failProbe(`no response within ${timeoutMs / 1000} s`), timeoutMs);
    socket.on('error', (error) => failProbe(getErrorMessage(error).trim()));
    socket.once('secureConnect', () => {
      const certificate = socket.getPeerX509Certificate();
      if (certificate) finishProbe({ kind: 'presented', host, certificate, isTrusted: socket.authorized });
      else failProbe('it presents no certificate');
    });
  });
}
