import { verify } from 'node:crypto';
import type { SimulatedMo } from './mit/mo.ts';
import { toUserDn, type UserSpec } from './fabric.ts';
import { listChildrenByClass, type Tree } from './tree.ts';

const isActive = (user?: SimulatedMo): user is SimulatedMo =>
  user?.cls === 'aaaUser' && user.attrs.accountStatus === 'active';

export function authenticateByPassword(tree: Tree, name: string, password: string): SimulatedMo | undefined {
  const user = tree.get(toUserDn(name));
  return isActive(user) && password !== '' && user.pwd === password ? user : undefined;
}

/** Returns the user whose certificate, named in `cookies`, verifies the signature of `payload`. */
export function authenticateBySignature(
  tree: Tree,
  cookies: Map<string, string>,
  payload: string,
): SimulatedMo | undefined {
  const cert = tree.get(cookies.get('APIC-Certificate-DN') ?? '');
  if (cert?.cls !== 'aaaUserCert' || !isActive(cert.parent)) return undefined;
  const signature = Buffer.from(cookies.get('APIC-Request-Signature') ?? '', 'base64');
  try {
    return verify('sha256', Buffer.from(payload), cert.attrs.data ?? '', signature) ? cert.parent : undefined;
  } catch {
    // The stored data is not a valid certificate.
    return undefined;
  }
}

/** Only the security domain `all` is simulated: any role in it can read everything. */
export function getPrivileges(user: SimulatedMo): UserSpec['privileges'] {
  const roles = listChildrenByClass(user, 'aaaUserDomain')
    .filter((domain) => domain.attrs.name === 'all')
    .flatMap((domain) => listChildrenByClass(domain, 'aaaUserRole'));
  if (roles.some(({ attrs }) => attrs.name === 'admin' && attrs.privType === 'writePriv')) return 'write';
  return roles.length > 0 ? 'read' : 'none';
}
