import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { toUserDn } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';
import { getPrivileges } from '../../src/sandbox/apic/users.ts';
import { findFreePort } from '../../src/sandbox/loopback.ts';
import { indexManifestsByKind } from '../install/objects.ts';
import { provisionScenario, assertExit, INPUT_PATH, RENDER_ARGS } from './provision-fixture.ts';

const READER_DN = toUserDn('reader');

describe('provision --print-apic', () => {
  provisionScenario('prints a payload that creates the same user as -a, and sends no APIC request', async (fixture) => {
    const { stdout, stderr } = assertExit(
      await fixture.provision(['--print-apic', '-c', INPUT_PATH]),
      0,
      /random password/,
    );
    assert.deepEqual(fixture.requests, []);
    const dnSuffixes = ['', '/userdomain-all', '/userdomain-all/role-read-all', '/usercert-reader.crt'];
    const readUserObjects = () => dnSuffixes.map((dn) => ({ ...fixture.fabric.get(READER_DN + dn)!.attrs, modTs: '' }));
    applyPost(fixture.fabric, /\/api\/mo\/(\S+)\.json/.exec(stderr)![1], JSON.parse(stdout));
    const printedObjects = readUserObjects();
    assert.equal(getPrivileges(fixture.fabric.get(READER_DN)!), 'read');

    assertExit(await fixture.provisionAsAdmin('-d', '-c', INPUT_PATH), 0, /Removed the APIC user/);
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS), 0, /Created/);
    assert.deepEqual(readUserObjects(), printedObjects);
  });

  provisionScenario('requires and generates no key, given a certificate and an existing Secret', async (fixture) => {
    const { cert } = fixture.credentials.user;
    fixture.workspace.write('site/user-reader.crt', cert);
    fixture.writeInput({ daemon: { existing_secret: 'mine' } });
    assertExit(await fixture.provision(['--print-apic', '-c', INPUT_PATH, '-o', 'body.json']), 0);
    assert.equal(JSON.parse(fixture.readFile('body.json')).aaaUser.children[1].aaaUserCert.attributes.data, cert);
    assertExit(await fixture.provision(RENDER_ARGS), 0);
    assert.deepEqual(fixture.listSiteFiles(), ['user-reader.crt']);
  });
});

describe("provision, with acc-provision's other flags", () => {
  provisionScenario('lists each ignored flag, and renders the same output', async (fixture) => {
    assertExit(await fixture.provision(RENDER_ARGS), 0);
    const expectedOutput = fixture.readFile('out.yaml');
    rmSync(fixture.workspace.path('out.yaml'));
    const flags =
      '--debug --upgrade -z out.tar.gz -r cr.yaml -t token --disable-multus false --skip-kafka-certs -w soon'.split(
        ' ',
      );
    const { stderr } = assertExit(await fixture.provision([...flags, ...RENDER_ARGS]), 0);
    for (const flag of flags.filter((word) => word.startsWith('-')))
      assert.match(stderr, new RegExp(`Ignoring.* ${flag}\\b`));
    assert.deepEqual(
      [fixture.readFile('out.yaml'), existsSync(fixture.workspace.path('out.tar.gz'))],
      [expectedOutput, false],
    );
    assert.equal(assertExit(await fixture.provision(['--list-flavors']), 0).stdout, 'openshift-vmm-lite-baremetal\n');
  });

  provisionScenario(
    'connects to APIC at --apic-oobm-ip, and renders apic_hosts and apic_timeout unchanged',
    async (fixture) => {
      const inBandHost = `127.0.0.1:${await findFreePort()}`;
      fixture.writeInput({ aci_config: { apic_hosts: [inBandHost] } });
      assertExit(
        await fixture.provisionAsAdmin(
          '-a',
          ...RENDER_ARGS,
          '--apic-oobm-ip',
          fixture.site.controllers[0].host,
          '-w',
          '77',
        ),
        0,
        /Created/,
      );
      const { 'config.yaml': config, 'apic-ca.pem': caBundle } = indexManifestsByKind(fixture.readFile('out.yaml'))
        .ConfigMap.data;
      assert.match(config, new RegExp(`apic_hosts:\\s+- https://${inBandHost}\\n[^]*apic_timeout: 30s`));
      assert.match(caBundle, /BEGIN CERTIFICATE/);
    },
  );

  provisionScenario('uses -w as the APIC timeout', async (fixture) => {
    fixture.writeInput({ daemon: { apic_timeout: '1h' } });
    fixture.site.controllers[0].fault = () => 'hang';
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS, '-w', '1'), 3, /\b1 ?s\b/);
  });

  provisionScenario('deletes for -a with -d without a terminal, and reports what was deleted', async (fixture) => {
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS), 0);
    assertExit(
      await fixture.provisionAsAdmin('-a', '-d', ...RENDER_ARGS),
      0,
      /-a with -d deletes[^]*Removed the APIC user reader.*reader.crt/,
    );
    assert.equal(fixture.fabric.get(READER_DN), undefined);
  });
});

describe('provision, for a user name with @', () => {
  provisionScenario(
    'gives the certificate a name that APIC accepts, and the daemon signs with that name',
    async (fixture) => {
      fixture.fabric.addUser('vmm@example.com', { privileges: 'read' });
      fixture.writeInput({ vmm_lite_config: { apic_username: 'vmm@example.com' } });
      assertExit(
        await fixture.provisionAsAdmin('-a', ...RENDER_ARGS),
        0,
        /Added the certificate vmm_example.com.crt[^]*reads 1 of 1 AAEPs/,
      );
      assert.match(fixture.readFile('out.yaml'), /certname: vmm_example.com.crt/);
      fixture.writeInput({ aci_config: { sync_login: { certname: 'a@b' } } });
      assertExit(await fixture.provision(RENDER_ARGS), 2, /certname: must not contain @/);
    },
  );
});
