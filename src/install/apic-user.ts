import { type KeyObject, type X509Certificate, randomBytes } from 'node:crypto';
import { ApicError, type Mo } from '../apic/response.ts';
import type { ApicClient } from '../apic/client.ts';
import { parseCertificates } from '../config/pem.ts';
import { RejectedError } from '../runtime/errors.ts';

/** The `annotation` of each object that `--apic` creates, so that `--delete` removes only those. */
const OWNER_ANNOTATION = 'orchestrator:vmm-lite';
/** With `created`, APIC rejects the POST if the object exists, instead of merging into it. */
const CREATE_ATTRIBUTES = { annotation: OWNER_ANNOTATION, descr: 'Made by vmm-lite provision', status: 'created' };

const isManaged = (mo: Mo): boolean => mo.attributes.annotation === OWNER_ANNOTATION;
const buildRoleBody = (name: string): object => ({ aaaUserRole: { attributes: { name, privType: 'readPriv' } } });

/** APIC requires a password for a new user. It is not stored, since the daemon signs its requests with a key. */
function generatePassword(): string {
  for (;;) {
    const password = `${randomBytes(24).toString('base64url')}_aZ7`;
    // APIC's strength check rejects repeated characters.
    if (!/(.)\1/.test(password)) return password;
  }
}

export const buildUserDn = (name: string): string => `uni/userext/user-${name}`;

function buildCertificateBody(certName: string, certificate: X509Certificate): object {
  return { aaaUserCert: { attributes: { name: certName, data: certificate.toString(), ...CREATE_ATTRIBUTES } } };
}

/** The body of the POST to `buildUserDn(name)` that creates the read-only user. */
export function buildUserBody(name: string, certName: string, certificate: X509Certificate): object {
  const attributes = { name, pwd: generatePassword(), accountStatus: 'active', ...CREATE_ATTRIBUTES };
  const domain = { aaaUserDomain: { attributes: { name: 'all' }, children: [buildRoleBody('read-all')] } };
  return { aaaUser: { attributes, children: [domain, buildCertificateBody(certName, certificate)] } };
}

function matchesPublicKey(userCertificate: Mo, publicKey: KeyObject): boolean {
  try {
    return parseCertificates(String(userCertificate.attributes.data))[0]?.publicKey.equals(publicKey) ?? false;
  } catch {
    return false;
  }
}

/** The state of the daemon's user in APIC. */
export type ApicUserState = 'absent' | 'lacks-certificate' | 'complete';

/** Reads and modifies the daemon's APIC user through an administrator's client. */
export class ApicUser {
  readonly dn: string;
  readonly certificateDn: string;
  readonly admin: ApicClient;
  readonly name: string;
  readonly certName: string;

  constructor(admin: ApicClient, name: string, certName: string) {
    this.admin = admin;
    this.name = name;
    this.certName = certName;
    this.dn = buildUserDn(name);
    this.certificateDn = `${this.dn}/usercert-${certName}`;
  }

  /** Throws if APIC has a different key under `certName`. `publicKey` is undefined if no key has been generated yet. */
  async inspect(publicKey: KeyObject | undefined): Promise<ApicUserState> {
    const { user, userCertificate } = await this.#read();
    if (!user) return 'absent';
    if (!userCertificate) return 'lacks-certificate';
    if (publicKey && matchesPublicKey(userCertificate, publicKey)) return 'complete';
    throw new RejectedError(
      `${this.certificateDn} contains another key's certificate, which Cisco's controller or another cluster may be using. ` +
        'Nothing was changed. Set aci_config.sync_login.certname to a new name, or keyfile and certfile to that key pair; ' +
        'or, if a Secret contains that key, set daemon.existing_secret and omit --apic.',
    );
  }

  async create(certificate: X509Certificate): Promise<void> {
    await this.#post(this.dn, buildUserBody(this.name, this.certName, certificate));
  }

  async addCertificate(certificate: X509Certificate): Promise<void> {
    await this.#post(this.certificateDn, buildCertificateBody(this.certName, certificate));
  }

  /** Call this only for a user that this run has created. */
  async addReadOnlyAdminRole(): Promise<void> {
    await this.#post(`${this.dn}/userdomain-all/role-admin`, buildRoleBody('admin'));
  }

  /** Removes what `create` or `addCertificate` created, and returns a message with the outcome for each object. */
  async remove(publicKey: KeyObject | undefined): Promise<string> {
    const { user, userCertificate, otherCertificates } = await this.#read();
    if (!user) return `APIC has no user ${this.name}; nothing to remove.`;
    if (userCertificate && !isManaged(userCertificate))
      return `vmm-lite did not add ${this.certificateDn}, so it and its user stay.`;
    if (userCertificate && publicKey && !matchesPublicKey(userCertificate, publicKey)) {
      throw new RejectedError(
        `${this.certificateDn} is for another key, perhaps another cluster's. Nothing was removed.`,
      );
    }
    if (isManaged(user) && otherCertificates.length === 0) {
      await this.admin.delete(this.dn);
      return `Removed the APIC user ${this.name} (${this.dn}), with its roles${userCertificate ? ` and the certificate ${this.certName}` : ''}.`;
    }
    if (userCertificate) await this.admin.delete(this.certificateDn);
    const reason = isManaged(user) ? 'it has other certificates' : 'vmm-lite did not create it';
    return `${userCertificate ? 'Removed the' : 'There is no'} certificate ${this.certName}. The user ${this.name} stays: ${reason}.`;
  }

  async #post(dn: string, body: object): Promise<void> {
    try {
      await this.admin.post(dn, body);
    } catch (cause) {
      // HTTP 400 means an invalid name or password, or an existing object. Neither is retryable.
      const isRejected = cause instanceof ApicError && cause.status === 400;
      throw isRejected ? new RejectedError(`APIC did not accept ${dn}. ${cause.message}`, { cause }) : cause;
    }
  }

  async #read(): Promise<{ user: Mo | undefined; userCertificate: Mo | undefined; otherCertificates: Mo[] }> {
    const user = await this.admin.getObject(this.dn, { 'rsp-subtree': 'children', 'rsp-subtree-class': 'aaaUserCert' });
    const certificates = user?.children.filter(({ cls }) => cls === 'aaaUserCert') ?? [];
    const userCertificate = certificates.find(({ attributes }) => attributes.name === this.certName);
    return {
      user,
      userCertificate,
      otherCertificates: certificates.filter((certificate) => certificate !== userCertificate),
    };
  }
}
