import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { toUserDn } from '../../src/sandbox/apic/fabric.ts';
import { type SandboxKeyPair, createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import { findExecutable, listPathDirectories } from '../../src/sandbox/programs/search.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { indexManifestsByKind } from '../install/objects.ts';
import { PROGRAM } from '../support/base-fixture.ts';
import { provisionScenario, type ProvisionFixture, assertExit, INPUT_PATH, RENDER_ARGS } from './provision-fixture.ts';

const FETCH_ARGS = ['--fetch-certs', '-c', INPUT_PATH];
const getFingerprint = ({ cert }: SandboxKeyPair) => new X509Certificate(cert).fingerprint256;
const buildAcceptFlags = (...pairs: SandboxKeyPair[]) =>
  pairs.flatMap((pair) => ['--accept-fingerprint', getFingerprint(pair)]);
const readRenderedCaBundle = (fixture: ProvisionFixture) =>
  indexManifestsByKind(fixture.readFile('out.yaml')).ConfigMap.data['apic-ca.pem'];

/** Adds a second controller, whose factory certificate names no host, and writes an input file that trusts neither. */
async function configureUntrustedControllers(fixture: ProvisionFixture) {
  await fixture.site.addController(await createSelfSignedCertificate('APIC'));
  fixture.writeInput({ aci_config: { apic_tls_cert: undefined } });
  return fixture.site.controllers.map(({ tls }) => tls);
}

/** Runs provision in a pseudo-terminal (util-linux `script`), and types each response in `prompts` after its prompt. */
async function runInTerminal(
  fixture: ProvisionFixture,
  test: Mocha.Context,
  args: string[],
  prompts: [string, string][],
) {
  const script = process.platform === 'linux' && findExecutable('script', listPathDirectories(process.env));
  if (!script) return test.skip();
  const commandLine = ['exec "$NODE" "$PROGRAM" provision', ...args].join(' ');
  const env = { NODE: process.execPath, PROGRAM };
  const child = spawn(script, ['-qec', commandLine, '/dev/null'], { cwd: fixture.workspace.dir, env });
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.on('data', (chunk) => (screen += chunk));
  try {
    for (const [prompt, response] of prompts) {
      await waitUntil(() => screen.includes(prompt), `the prompt "${prompt}"`);
      child.stdin.write(response);
    }
    return { exit: (await closed)[0], screen };
  } finally {
    child.kill('SIGKILL');
  }
}

describe('provision, with controllers that are not trusted', () => {
  provisionScenario('shows each fingerprint, and sends nothing until all are confirmed', async (fixture) => {
    const [first, second] = await configureUntrustedControllers(fixture);
    const { stderr } = assertExit(
      await fixture.provisionAsAdmin('-a', ...RENDER_ARGS),
      1,
      /repeat with --accept-fingerprint/,
    );
    for (const pair of [first, second]) assert.ok(stderr.includes(getFingerprint(pair)));
    assertExit(
      await fixture.provisionAsAdmin('-a', ...RENDER_ARGS, ...buildAcceptFlags(first)),
      1,
      /No --accept-fingerprint matches/,
    );
    assertExit(await fixture.provisionAsAdmin('-d', '-c', INPUT_PATH), 1, /no password was sent/);
    assert.deepEqual([fixture.requests, fixture.listSiteFiles()], [[], []]);

    await fixture.site.controllers[0].stop();
    assertExit(
      await fixture.provisionAsAdmin('-a', ...RENDER_ARGS, ...buildAcceptFlags(second)),
      0,
      /Warning: Cannot reach[^]*Created/,
    );
    await fixture.site.controllers[0].start();
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS, ...buildAcceptFlags(first)), 0);
    assert.equal(readRenderedCaBundle(fixture), first.cert + second.cert);
  });

  provisionScenario('only pins with --fetch-certs, and renders from the pins without a network', async (fixture) => {
    const pairs = await configureUntrustedControllers(fixture);
    const fingerprintList = pairs.map((pair) => getFingerprint(pair).replaceAll(':', '').toLowerCase()).join();
    assertExit(
      await fixture.provision([...FETCH_ARGS, '--accept-fingerprint', fingerprintList]),
      0,
      /Pinned in site\/apic-pinned.pem/,
    );
    assert.deepEqual([fixture.requests, fixture.listSiteFiles()], [[], ['apic-pinned.pem']]);
    await fixture.site.stop();
    assert.doesNotMatch(assertExit(await fixture.provision(RENDER_ARGS), 0).stderr, /--fetch-certs/);
    assert.equal(readRenderedCaBundle(fixture), pairs.map(({ cert }) => cert).join(''));
    assertExit(await fixture.provision(FETCH_ARGS), 3, /Cannot reach/);
  });

  provisionScenario('prompts again when a certificate has changed, and then removes the old pin', async (fixture) => {
    const [first, second] = await configureUntrustedControllers(fixture);
    assertExit(await fixture.provision([...FETCH_ARGS, ...buildAcceptFlags(first, second)]), 0);
    const controller = fixture.site.controllers[1];
    await controller.stop();
    controller.tls = await createSelfSignedCertificate('APIC');
    await controller.start();
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS), 1, /certificate that DIFFERS from the pinned one/);
    assert.deepEqual(fixture.requests, []);

    fixture.writeInput({ aci_config: { apic_tls_cert: 'apic-pinned.pem' } });
    assertExit(await fixture.provision([...FETCH_ARGS, ...buildAcceptFlags(controller.tls)]), 0);
    assertExit(await fixture.provision(RENDER_ARGS), 0);
    assert.equal(readRenderedCaBundle(fixture), first.cert + controller.tls.cert);
  });

  provisionScenario('pins no certificate that the system CAs trust', async (fixture) => {
    fixture.writeInput({ aci_config: { apic_tls_cert: undefined } });
    assertExit(
      await fixture.provision(FETCH_ARGS, { env: { NODE_EXTRA_CA_CERTS: fixture.site.caFile } }),
      0,
      /nothing is pinned/,
    );
    assert.deepEqual(fixture.listSiteFiles(), []);
  });

  provisionScenario(
    'sends no password to a host that fails apic_tls_cert, and renders no private key from that file',
    async (fixture) => {
      const other = await createSelfSignedCertificate('CA');
      fixture.writeInput({ aci_config: { apic_tls_cert: fixture.workspace.write('ca.pem', other.key + other.cert) } });
      assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS), 1, /certificate is not trusted/);
      assert.deepEqual(fixture.requests, []);
      assertExit(await fixture.provision(RENDER_ARGS), 0);
      assert.equal(readRenderedCaBundle(fixture), other.cert);
    },
  );
});

describe('provision, on a terminal', () => {
  const ADD_ARGS = ['-a', '-u', 'admin', ...RENDER_ARGS];

  provisionScenario('prompts for trust, and then for the password, which it does not echo', async (fixture, test) => {
    await configureUntrustedControllers(fixture);
    const password = fixture.credentials.adminPassword;
    const { exit, screen } = await runInTerminal(fixture, test, ADD_ARGS, [
      ['(y/N)', 'y\r'],
      ['password of admin', `${password}\r`],
    ]);
    assert.equal(exit, 0, screen);
    assert.ok(fixture.fabric.get(toUserDn('reader')) && !screen.includes(password));
  });

  provisionScenario('treats Enter as no, and exits on Ctrl-C', async (fixture, test) => {
    assert.equal((await runInTerminal(fixture, test, ADD_ARGS, [['password of admin', 'half\x03']])).exit, 130);
    await configureUntrustedControllers(fixture);
    assert.equal((await runInTerminal(fixture, test, ADD_ARGS, [['(y/N)', '\r']])).exit, 1);
    assert.deepEqual([fixture.requests, fixture.listSiteFiles()], [[], []]);
  });

  provisionScenario('prompts before -a with -d deletes', async (fixture, test) => {
    assertExit(await fixture.provisionAsAdmin('-a', ...RENDER_ARGS), 0);
    const addAndDeleteArgs = [...ADD_ARGS, '-d', '-p', `'${fixture.credentials.adminPassword}'`];
    assert.equal((await runInTerminal(fixture, test, addAndDeleteArgs, [['(y/N)', '\r']])).exit, 1);
    assert.ok(fixture.fabric.get(toUserDn('reader')));
    assert.equal((await runInTerminal(fixture, test, addAndDeleteArgs, [['(y/N)', 'y\r']])).exit, 0);
    assert.equal(fixture.fabric.get(toUserDn('reader')), undefined);
  });

  provisionScenario('does not print the private key by default', async (fixture, test) => {
    const { exit, screen } = await runInTerminal(fixture, test, RENDER_ARGS.slice(0, -2), []);
    assert.equal(exit, 2);
    assert.match(screen, /contain a private key/);
  });
});
