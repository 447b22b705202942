import assert from 'node:assert/strict';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { chmodSync, rmSync, statSync } from 'node:fs';
import { indexManifestsByKind } from '../install/objects.ts';
import { provisionScenario, assertExit, IMAGE, INPUT_PATH, RENDER_ARGS } from './provision-fixture.ts';

const [KEY, CERTIFICATE] = ['site/user-reader.key', 'site/user-reader.crt'];

describe('provision, without APIC', () => {
  provisionScenario('prints a sample that it accepts on stdin, and overwrites no file with it', async (fixture) => {
    const { stdout } = assertExit(await fixture.provision(['--sample', '-f', 'openshift-vmm-lite-baremetal']), 0);
    assert.match(stdout, /^# macspoofchk: true$/m);
    const rendered = assertExit(
      await fixture.provision(['-c', '-', '-o', '-', '--image', IMAGE], { input: stdout }),
      0,
    );
    assert.match(indexManifestsByKind(rendered.stdout).ConfigMap.data['config.yaml'], /apic3.example.com/);
    assertExit(await fixture.provision(['--sample', '-o', INPUT_PATH]), 2, /exists, and is not overwritten/);
  });

  provisionScenario(
    'generates a key pair once with mode 0600, renders identical output again, and sends no APIC request',
    async (fixture) => {
      chmodSync(fixture.workspace.write('out.yaml', 'old'.repeat(20_000)), 0o644);
      assertExit(await fixture.provision(RENDER_ARGS), 0, /The new key is not registered in APIC/);
      const [firstOutput, key] = [fixture.readFile('out.yaml'), fixture.readFile(KEY)];
      const certificate = new X509Certificate(fixture.readFile(CERTIFICATE));
      assert.ok(certificate.checkPrivateKey(createPrivateKey(key)) && certificate.verify(certificate.publicKey));
      assert.equal(certificate.publicKey.asymmetricKeyDetails?.modulusLength, 2048);
      assert.equal(atob(indexManifestsByKind(firstOutput).Secret.data['user.key']), key);
      for (const name of [KEY, 'out.yaml']) assert.equal(statSync(fixture.workspace.path(name)).mode & 0o777, 0o600);

      assert.equal(assertExit(await fixture.provision(['-c', INPUT_PATH, '--image', IMAGE]), 0).stdout, firstOutput);
      assert.deepEqual(fixture.requests, []);
    },
  );

  provisionScenario('regenerates a missing certificate, but never a missing key', async (fixture) => {
    fixture.workspace.write(KEY, fixture.credentials.user.key);
    assertExit(await fixture.provision(RENDER_ARGS), 0, /Created the certificate/);
    assert.ok(
      new X509Certificate(fixture.readFile(CERTIFICATE)).checkPrivateKey(
        createPrivateKey(fixture.credentials.user.key),
      ),
    );
    fixture.workspace.write(KEY, fixture.credentials.tls.key);
    assertExit(await fixture.provision(RENDER_ARGS), 2, /is not the certificate of/);
    rmSync(fixture.workspace.path(KEY));
    assertExit(await fixture.provision(RENDER_ARGS), 2, /exists without its key/);
    assert.deepEqual(fixture.listSiteFiles(), ['user-reader.crt']);
  });

  provisionScenario('requires and renders no key with an existing Secret', async (fixture) => {
    fixture.writeInput({ daemon: { existing_secret: 'aci-user-cert' } });
    assertExit(await fixture.provision(RENDER_ARGS), 0, /from the Secret aci-user-cert/);
    assert.deepEqual(
      [fixture.listSiteFiles(), indexManifestsByKind(fixture.readFile('out.yaml')).Secret],
      [[], undefined],
    );
  });

  provisionScenario('lists the skipped keys, and warns when no CA or pin is configured for APIC', async (fixture) => {
    fixture.writeInput({ aci_config: { apic_tls_cert: undefined, aep: 'a' } });
    fixture.workspace.write(INPUT_PATH, `${fixture.readFile(INPUT_PATH)}chained_cni_config: {}\n`);
    const { stderr } = assertExit(
      await fixture.provision(RENDER_ARGS),
      0,
      /Skipped.*aci_config.aep, chained_cni_config/,
    );
    assert.match(stderr, /Warning: vmm-lite does not replace chained CNI/);
    assert.match(stderr, /Warning: .*--fetch-certs/);
  });

  for (const [args, message] of [
    [['-c', INPUT_PATH], /docker build -t/],
    [['-c', INPUT_PATH, '--image', 'vmm-lite'], /--image takes an image with a tag/],
    [[...RENDER_ARGS, '-f', 'kubernetes-1.30'], /openshift-vmm-lite-baremetal/],
    [[...RENDER_ARGS, '-a'], /administrator with -u/],
    [[...RENDER_ARGS, '-a', '-u', 'admin'], /set ACC_PROVISION_PASS/],
    [[...RENDER_ARGS, '-o', `./${INPUT_PATH}`], /would overwrite/],
    [[...RENDER_ARGS, '-o', 'json'], /-o names a file, not a format/],
    [[...RENDER_ARGS, '--apic-oobm-ip', 'a b'], /--apic-oobm-ip: must be a host/],
    [[...RENDER_ARGS, '-o', KEY], /would overwrite/],
    [[...RENDER_ARGS, '--accept-fingerprint', 'yes'], /64 hex digits/],
    [['-c', INPUT_PATH, '--fetch-certs'], /apic_tls_cert already specifies the trusted certificates/],
    [[], /\(stdin\): is empty/],
  ] as const) {
    provisionScenario(`rejects "${args.join(' ')}" before any side effect`, async (fixture) => {
      assertExit(await fixture.provision([...args]), 2, message);
      assert.deepEqual([fixture.listSiteFiles(), fixture.requests], [[], []]);
    });
  }
});
