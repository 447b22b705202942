import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { loadConfiguration, loadSettings } from '../../src/config/load.ts';
import { createSelfSignedCertificate } from '../../src/sandbox/pki.ts';
import {
  withTempDirectory,
  loadInput,
  MINIMAL,
  loadValidationErrors,
  captureValidationErrors,
  loadSingleValidationError,
  generateRsaKey,
  WITH_OPTIONS,
  withAci,
} from './files.ts';

describe('an input file', () => {
  it('gets the documented defaults', () => {
    assert.deepEqual(loadInput(MINIMAL), {
      apic: {
        hosts: ['https://apic1.example.com'],
        username: 'reader',
        login: { kind: 'password', password: 'secret' },
        skipTlsVerify: false,
        timeoutMs: 30_000,
      },
      rules: {
        identifier: 'cno',
        deletionGraceMs: 1_200_000,
        removalDelayMs: 5000,
        deletion: 'auto',
        network: {
          type: 'bridge',
          bridge: 'br-vm',
          bridgeResource: false,
          options: { mtu: 1500, disableContainerInterface: true, preserveDefaultVlan: false },
        },
      },
      daemon: {
        pollSchedule: '*/30 * * * * *',
        subscribe: true,
        leaderElection: true,
        listen: { port: 8091 },
        checkSchedule: '0 */5 * * * *',
        logLevel: 'info',
      },
    });
  });

  it("may contain acc-provision's sections and keys, which are not validated", () => {
    const input = `${withAci('  system_id: kube\n  vrf: {name: a}')}net_config: {kubeapi_vlan: 7, a: 1, a: 2}\nlogging: {size: 3}\n`;
    assert.deepEqual(loadInput(input), loadInput(MINIMAL));
  });

  it('reports all validation errors together, each with file, line and key', () => {
    const input = `${WITH_OPTIONS}  kubeapi_vlan: 5000\n  cno_identifer: a\ndaemon:\n  deletion_grace: 20\n`;
    assert.deepEqual(loadValidationErrors(input, { 'bridge.yaml': 'MTU: 9000\nisGateway: true\n' }, {}), [
      'input.yaml:1: aci_config.sync_login.keyfile: user-reader.key does not exist; generate a key with vmm-lite provision, or set APIC_PASSWORD',
      'input.yaml:8: vmm_lite_config.kubeapi_vlan: must be an integer from 1 to 4094, not "5000"',
      'input.yaml:9: vmm_lite_config.cno_identifer: is not a known key; did you mean cno_identifier?',
      'input.yaml:11: daemon.deletion_grace: 20 needs a unit, such as 20s or 20m',
      'bridge.yaml:1: MTU: is not a known key; did you mean mtu?',
      'bridge.yaml:2: isGateway: isGateway needs ipam',
    ]);
  });

  for (const [title, input, expected] of [
    ['disabled monitoring', MINIMAL.replace('true', 'false'), /:4: .*aaep_monitoring_enabled: must be true/],
    ['a misspelled required key', MINIMAL.replace('apic_hosts', 'apic_host'), /:1: .*required.*is apic_host a missp/],
    ['a duplicate key', `${MINIMAL}  bridge_name: br-2\n`, /:7: vmm_lite_config.bridge_name: is a duplicate key/],
    ['a duplicate section', `${MINIMAL}daemon: {subscribe: no}\ndaemon: {}\n`, /:8: daemon: is a duplicate section/],
    ['an unindented key', `${MINIMAL}kubeapi_vlan: 5\n`, /:7: kubeapi_vlan: belongs under vmm_lite_config/],
    ['a misspelled section', `${MINIMAL}deamon: {deletion_grace: 2h}\n`, /:7: deamon: .*did you mean daemon\?/],
    ['a section that is a list', `${MINIMAL}daemon:\n  - subscribe: no\n`, /:7: daemon: must contain indented lines/],
    ['a list instead of a scalar', `${MINIMAL}  kubeapi_vlan: [1, 2]\n`, /:7: .*not a list or a mapping/],
    [
      'a key named like an Object.prototype property',
      `${MINIMAL}  constructor: 1\n`,
      /:7: .*constructor: is not a known key/,
    ],
    ['a second document', `${MINIMAL}---\ndaemon: {}\n`, /:7: starts a second YAML document/],
    ['a circular alias', `${MINIMAL}other: &a [*a]\n`, /cannot be read as YAML/],
    ['only comments', '# to do\n', /^input.yaml: is empty/],
    ['over 1 MiB', MINIMAL + '#'.repeat(2 ** 20), /^input.yaml: is larger than 1 MiB/],
    ['binary content', Buffer.from([0x50, 0x4b, 3, 4, 0, 0, 1]), /is not UTF-8 text/],
    ['a missing options file', WITH_OPTIONS, /:7: .*bridge_nad_config_file: bridge.yaml does not exist/],
  ] as const) {
    it(`is rejected for ${title}`, () => assert.match(loadSingleValidationError(input), expected));
  }

  it('is rejected if it is missing or a directory', () => {
    const loadErrorsAt = (name: string) =>
      captureValidationErrors(() =>
        withTempDirectory({ 'sub/file': '' }, (directory) => loadSettings(join(directory, name), {})),
      );
    assert.deepEqual(loadErrorsAt('absent.yaml'), ['absent.yaml: does not exist']);
    assert.deepEqual(loadErrorsAt('sub'), ['sub: is a directory']);
  });

  it('has its terminal control characters escaped in validation errors', () => {
    assert.match(
      loadSingleValidationError(`${MINIMAL}  cno_identifier: "a\\e[2J\\nb"\n`),
      /not "a\\u001b\[2J\\u000ab"$/,
    );
  });
});

describe('the APIC login', () => {
  const INPUT_WITH_KEYFILE = withAci('  sync_login: {keyfile: keys/a.key, certname: second}');

  it('uses the key next to the input file, even if a password is set', () => {
    withTempDirectory({ 'site/input.yaml': MINIMAL, 'site/user-reader.key': generateRsaKey() }, (directory) => {
      assert.deepEqual(loadSettings(join(directory, 'site/input.yaml'), { APIC_PASSWORD: 'x' }).apic.login, {
        kind: 'key',
        key: { file: join(directory, 'site/user-reader.key') },
        certName: 'reader.crt',
      });
    });
  });

  it('falls back from a missing key file to the password only if one is set', () => {
    assert.equal(loadInput(INPUT_WITH_KEYFILE).apic.login.kind, 'password');
    assert.match(
      loadSingleValidationError(INPUT_WITH_KEYFILE, {}, { APIC_PASSWORD: '' }),
      /:3: .*keyfile: keys\/a.key does not exist/,
    );
  });

  it('never falls back from an invalid key, and does not include the key in the error', async () => {
    const encrypted = { type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'p' } as const;
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    for (const [key, expectedError] of [
      [generateRsaKey().slice(0, 300), 'is not a PEM private key'],
      [(await createSelfSignedCertificate('a')).cert, 'contains a certificate, not a key'],
      [privateKey.export({ type: 'pkcs8', format: 'pem' }), 'contains a key of type ec, but APIC requires RSA'],
      [privateKey.export(encrypted), 'is protected by a passphrase; remove it with openssl pkey'],
    ]) {
      const expected = `input.yaml:3: aci_config.sync_login.keyfile: keys/a.key ${expectedError}`;
      assert.equal(loadSingleValidationError(INPUT_WITH_KEYFILE, { 'keys/a.key': key }), expected);
    }
  });

  it('is not required by commands that do not access APIC', () => {
    const { apic } = withTempDirectory({ 'in.yaml': INPUT_WITH_KEYFILE }, (directory) =>
      loadConfiguration(join(directory, 'in.yaml')),
    );
    assert.deepEqual(Object.keys(apic), ['hosts', 'username', 'skipTlsVerify', 'timeoutMs']);
  });

  it('trusts only a file of complete certificates', async () => {
    const input = withAci('  apic_tls_cert: ca.pem');
    const { cert } = await createSelfSignedCertificate('CA');
    assert.match(
      JSON.stringify(loadInput(input, { 'ca.pem': `A comment\n${cert}` }).apic.trust),
      /"file":"\/.*ca.pem"/,
    );
    assert.match(loadSingleValidationError(input), /:3: aci_config.apic_tls_cert: ca.pem does not exist/);
    assert.match(loadSingleValidationError(input, { 'ca.pem': generateRsaKey() }), /contains no PEM certificate/);
    assert.match(
      loadSingleValidationError(input, { 'ca.pem': cert + cert.slice(0, 400) }),
      /corrupt or truncated certificate/,
    );
  });
});
