import { ApicError, isDeniedError } from '../apic/response.ts';
import { ApicClient, buildMoPath } from '../apic/client.ts';
import type { Provisioning } from '../config/provisioning.ts';
import type { ApicLogin } from '../model/settings.ts';
import { combineErrors, getErrorMessage, RejectedError } from '../runtime/errors.ts';
import { ApicUser } from './apic-user.ts';
import { type KeyPair, ensureKeyPair, getPublicKey } from './key-pair.ts';
import type { UserTerminal } from './terminal.ts';
import { type VisibilityCount, compareVisibility, describeVisibility, hasNoVisibility } from './visibility.ts';

/** The administrator's APIC credentials and connection settings. */
export interface AdminAccess {
  username: string;
  password: string;
  /** The controller addresses to use from this machine. */
  apic: Provisioning['configuration']['apic'];
  trust: string | undefined;
}

const READ_REMEDIATION =
  'In APIC, give it the security domain "all" with the role read-all, or else admin, as read-only';

type ClientFactory = (username: string, login: ApicLogin) => ApicClient;

/** By default the client retries a rejected password on the next controller, so a typo could lock the administrator out. */
async function logInOnce(admin: ApicClient): Promise<void> {
  await admin.tryHosts((host) =>
    admin.login.send(host, { method: 'GET', path: buildMoPath('uni') }).catch((cause: unknown) => {
      throw isDeniedError(cause)
        ? new RejectedError(`APIC ${new URL(host).host}: ${getErrorMessage(cause)}`, { cause })
        : cause;
    }),
  );
}

async function asAdmin<T>(
  { keyPair }: Provisioning,
  { username, password, apic, trust }: AdminAccess,
  action: (user: ApicUser, createClient: ClientFactory) => Promise<T>,
): Promise<T> {
  const clients: ApicClient[] = [];
  const createClient: ClientFactory = (name, login) => {
    const client = new ApicClient({ ...apic, username: name, login, trust: trust ? { text: trust } : undefined });
    clients.push(client);
    return client;
  };
  try {
    const admin = createClient(username, { kind: 'password', password });
    await logInOnce(admin);
    return await action(new ApicUser(admin, apic.username, keyPair.certName), createClient);
  } catch (cause) {
    // The daemon retries until a wrong password is corrected. Here, a retry could only lock the account.
    throw cause instanceof ApicError ? combineErrors([cause]) : cause;
  } finally {
    for (const client of clients) client.close();
  }
}

/** Ensures that the daemon's APIC user exists and has the certificate, and verifies its read privileges. */
export function setUpApicAccount(
  provisioning: Provisioning,
  access: AdminAccess,
  terminal: UserTerminal,
): Promise<KeyPair> {
  return asAdmin(provisioning, access, async (user, createClient) => {
    // Inspect before generating a key, so that a rejection leaves no key file behind.
    const state = await user.inspect(getPublicKey(provisioning.keyPair));
    const pair = await ensureKeyPair(provisioning, terminal);
    if (state === 'absent') {
      await user.create(pair.certificate);
      terminal.printInfo(`Created the read-only APIC user ${user.name}, with the certificate ${user.certName}.`);
    } else if (state === 'lacks-certificate') {
      await user.addCertificate(pair.certificate);
      terminal.printInfo(
        `Added the certificate ${user.certName} to the APIC user ${user.name}, whose password and roles stay.`,
      );
    } else {
      terminal.printInfo(`The APIC user ${user.name} already has this certificate.`);
    }

    if (pair.key === undefined) {
      terminal.warn(
        "Without the key file, the user's read privileges cannot be verified. Once installed, run vmm-lite doctor.",
      );
      return pair;
    }
    const daemon = createClient(user.name, { kind: 'key', key: { text: pair.key }, certName: user.certName });
    const checkVisibility = (): Promise<VisibilityCount[]> =>
      compareVisibility(daemon, user.admin, provisioning.configuration.rules.identifier);
    let counts = await checkVisibility();
    if (state === 'absent' && counts.some(hasNoVisibility)) {
      await user.addReadOnlyAdminRole();
      terminal.printInfo(
        `The role read-all can read only ${describeVisibility(counts.filter(hasNoVisibility))}; added admin, as read-only.`,
      );
      counts = await checkVisibility();
    }
    reportVisibility(user.name, counts, terminal);
    return pair;
  });
}

function reportVisibility(name: string, counts: VisibilityCount[], terminal: UserTerminal): void {
  const summary = `Signing with the key, ${name} reads ${describeVisibility(counts)}.`;
  if (counts.some(hasNoVisibility))
    throw new RejectedError(`${summary} ${READ_REMEDIATION}; then repeat this command.`);
  if (counts.some(({ visibleCount, adminCount }) => visibleCount < adminCount))
    terminal.warn(`${summary} The rest get no NAD. ${READ_REMEDIATION}.`);
  else terminal.printInfo(summary);
  const unverifiedKinds = counts.filter(({ adminCount }) => adminCount === 0).map(({ kindLabel }) => kindLabel);
  if (unverifiedKinds.length > 0) {
    terminal.printInfo(
      `Not verified, as the fabric has none yet: ${unverifiedKinds.join(', ')}. To check those, repeat this command later.`,
    );
  }
}

export function removeApicAccount(
  provisioning: Provisioning,
  access: AdminAccess,
  terminal: UserTerminal,
): Promise<void> {
  return asAdmin(provisioning, access, async (user) =>
    terminal.printInfo(await user.remove(getPublicKey(provisioning.keyPair))),
  );
}
