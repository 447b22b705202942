import assert from 'node:assert/strict';
import { toUserDn } from '../../src/sandbox/apic/fabric.ts';
import { buildMitResponse } from '../../src/sandbox/apic/response.ts';
import { ADMIN, USER } from '../../src/sandbox/apic/site.ts';
import { getPrivileges, authenticateByPassword } from '../../src/sandbox/apic/users.ts';
import { provisionScenario, type ProvisionFixture, assertExit, INPUT_PATH, RENDER_ARGS } from './provision-fixture.ts';

const READER_DN = toUserDn('reader');
const addUser = (fixture: ProvisionFixture) => fixture.provisionAsAdmin('-a', ...RENDER_ARGS);
const removeUser = (fixture: ProvisionFixture) => fixture.provisionAsAdmin('-d', '-c', INPUT_PATH);

/** Returns every APIC user, domain, role and certificate object, to detect any change. */
const listUserObjects = ({ fabric }: ProvisionFixture) =>
  ['aaaUser', 'aaaUserDomain', 'aaaUserRole', 'aaaUserCert'].flatMap((cls) =>
    [...fabric.listByClass(cls)].map(({ dn, attrs, pwd }) => ({ dn, pwd, ...attrs })),
  );

/** Makes APIC return no annotations for signed requests while `isHidden` returns true. */
function hideAnnotations(fixture: ProvisionFixture, isHidden: () => boolean) {
  const [apic] = fixture.site.controllers;
  let isSigned = false;
  apic.onRequest = ({ cookie }) => (isSigned = cookie.includes('Signature'));
  apic.fault = (url) =>
    isSigned && url.includes('tagAnnotation') && isHidden() ? { body: buildMitResponse() } : undefined;
}

describe('provision, with an APIC administrator', () => {
  provisionScenario(
    "accepts acc-provision's command line, creates a read-only user, removes it, and is idempotent in both",
    async (fixture) => {
      const initialUsers = listUserObjects(fixture);
      const args = ['-a', '-f', 'openshift-vmm-lite-baremetal', '-u', ADMIN, '-p', fixture.credentials.adminPassword];
      const firstRun = assertExit(
        await fixture.provision([...args, ...RENDER_ARGS]),
        0,
        /reads 1 of 1 AAEPs, .* 1 of 1 annotations/,
      );
      const user = fixture.fabric.get(READER_DN)!;
      assert.equal(getPrivileges(user), 'read');
      assert.equal(
        fixture.fabric.get(`${READER_DN}/usercert-reader.crt`)?.attrs.data,
        fixture.readFile('site/user-reader.crt'),
      );
      const output = fixture.readFile('out.yaml');
      for (const secret of [user.pwd!, fixture.credentials.adminPassword])
        assert.ok(!(firstRun.log + output).includes(secret));

      assertExit(await addUser(fixture), 0, /already has this certificate/);
      assert.deepEqual([fixture.writes.length, fixture.readFile('out.yaml')], [1, output]);

      assertExit(await removeUser(fixture), 0, /Removed the APIC user reader/);
      assertExit(await removeUser(fixture), 0, /nothing to remove/);
      assert.deepEqual(
        [listUserObjects(fixture), fixture.listSiteFiles()],
        [initialUsers, ['user-reader.crt', 'user-reader.key']],
      );
    },
  );

  provisionScenario('adds only the certificate to an existing user, and removes only that', async (fixture) => {
    fixture.writeInput({ vmm_lite_config: { apic_username: ADMIN } });
    const initialUsers = listUserObjects(fixture);
    assertExit(await addUser(fixture), 0, /Added the certificate admin.crt/);
    assert.deepEqual(listUserObjects(fixture).slice(0, -1), initialUsers);
    assertExit(await removeUser(fixture), 0, /Removed the certificate admin.crt. The user admin stays/);
    assertExit(await removeUser(fixture), 0, /There is no certificate/);
    assert.deepEqual(listUserObjects(fixture), initialUsers);
  });

  provisionScenario(
    'rejects a certificate name that is in use for another key, and leaves no key file',
    async (fixture) => {
      fixture.writeInput({ vmm_lite_config: { apic_username: USER } });
      assertExit(await addUser(fixture), 1, /contains another key's certificate/);
      assert.deepEqual(fixture.listSiteFiles(), []);
      fixture.workspace.write(`site/user-${USER}.key`, fixture.credentials.tls.key);
      assertExit(await addUser(fixture), 1, /contains another key's certificate/);
      assert.deepEqual(fixture.writes, []);
    },
  );

  provisionScenario("reuses acc-provision's key and user, and does not remove them", async (fixture) => {
    fixture.writeInput({ vmm_lite_config: { apic_username: USER } });
    fixture.workspace.write(`site/user-${USER}.key`, fixture.credentials.user.key);
    assertExit(await addUser(fixture), 0, /already has this certificate/);
    assertExit(await removeUser(fixture), 0, /vmm-lite did not add/);
    assert.deepEqual(fixture.writes, []);
  });

  provisionScenario('keeps the user and the certificate of another cluster', async (fixture) => {
    assertExit(await addUser(fixture), 0);
    const secondKeyFiles = { keyfile: 'b.key', certfile: 'b.crt' };
    fixture.writeInput({ aci_config: { sync_login: { ...secondKeyFiles, certname: 'b' } } });
    assertExit(await addUser(fixture), 0, /Added the certificate b/);
    fixture.writeInput({ aci_config: { sync_login: secondKeyFiles } });
    assertExit(await removeUser(fixture), 1, /is for another key/);
    fixture.writeInput();
    assertExit(await removeUser(fixture), 0, /stays: it has other certificates/);
    const certificates = ['reader.crt', 'b'].map((name) =>
      Boolean(fixture.fabric.get(`${READER_DN}/usercert-${name}`)),
    );
    assert.deepEqual(certificates, [false, true]);
  });

  provisionScenario('does not overwrite the password of a user that is not visible in APIC', async (fixture) => {
    fixture.fabric.addUser('reader', { password: 'theirs', privileges: 'read' });
    fixture.site.controllers[0].fault = (url) => (url.includes(READER_DN) ? { body: buildMitResponse() } : undefined);
    assertExit(await addUser(fixture), 1, /already exists/);
    assert.ok(authenticateByPassword(fixture.fabric, 'reader', 'theirs'));
  });

  provisionScenario('fails for an existing user with no read privileges, and grants no role', async (fixture) => {
    fixture.fabric.addUser('reader', { privileges: 'none' });
    assertExit(await addUser(fixture), 1, /reads 0 of 1 AAEPs.*role read-all/);
    assert.equal(getPrivileges(fixture.fabric.get(READER_DN)!), 'none');
    assert.throws(() => fixture.readFile('out.yaml'), { code: 'ENOENT' });
  });

  provisionScenario(
    'grants a new user the admin role, read-only, if read-all cannot read annotations',
    async (fixture) => {
      hideAnnotations(fixture, () => !fixture.fabric.get(`${READER_DN}/userdomain-all/role-admin`));
      assertExit(await addUser(fixture), 0, /added admin, as read-only[^]*1 of 1 annotations/);
      assert.equal(getPrivileges(fixture.fabric.get(READER_DN)!), 'read');
    },
  );

  provisionScenario('prints how to add a new key to an existing Secret', async (fixture) => {
    fixture.writeInput({ daemon: { existing_secret: 'mine' } });
    assertExit(await addUser(fixture), 0, /kubectl create secret generic mine .*user.key=site\/user-reader.key/);
    assert.doesNotMatch(fixture.readFile('out.yaml'), /kind: Secret/);
  });

  provisionScenario('tries a wrong password once, however many controllers there are', async (fixture) => {
    await fixture.site.addController();
    fixture.writeInput();
    assertExit(
      await fixture.provision(['-a', ...RENDER_ARGS, '-u', ADMIN, '-p', 'wrong']),
      1,
      /login of admin was rejected/,
    );
    assert.deepEqual([fixture.requests, fixture.listSiteFiles()], [['POST /api/aaaLogin.json'], []]);
  });

  provisionScenario('exits with 3 (retryable) while APIC is unreachable', async (fixture) => {
    await fixture.site.stop();
    assertExit(await addUser(fixture), 3, /ECONNREFUSED/);
  });
});
