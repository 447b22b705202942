import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { findFreePort, LOOPBACK } from '../../src/sandbox/loopback.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { scenario, SETUP_TIMEOUT_MS } from '../support/scenario.ts';
import { BASE_IMAGE, Image, ROOT } from './buildah.ts';

/** A UID and GID of the kind that OpenShift assigns. */
const ARBITRARY_USER = '1000680000:0';
const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

describe('the image', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let image: Image;
  before(() => (image = new Image()).build({ REVISION: 'abc123', SOURCE: 'https://example.com/vmm-lite' }));
  after(() => image.workspace.close());

  async function runInImage(user: string, command: string[]) {
    const child = image.start(user, command);
    await child.exited;
    return child;
  }

  it('has the OCI labels, and a numeric user that is not root', () => {
    const getLabel = (name) => image.config.Labels[`org.opencontainers.image.${name}`];
    assert.deepEqual(['title', 'description', 'version', 'revision', 'source', 'base.name'].map(getLabel), [
      ...[manifest.name, manifest.description, manifest.version],
      ...['abc123', 'https://example.com/vmm-lite', BASE_IMAGE],
    ]);
    assert.match(image.config.User, /^[1-9]\d*:\d+$/);
  });

  it('is tested on the Node release that the Dockerfile names, with a filesystem that is read-only even for root', async () => {
    const [, release] = /^ARG NODE_IMAGE=\S+:(\d+)/m.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'));
    const { stdout, stderr } = await runInImage('0:0', [
      'node',
      '-e',
      'console.log(process.version); fs.mkdirSync("/tmp/a")',
    ]);
    assert.ok(stdout.startsWith(`v${release}.`), stdout + stderr);
    assert.match(stderr, /EROFS/);
  });

  it('shows its help by default, and provisions', async () => {
    const { User, Entrypoint, Cmd } = image.config;
    assert.match((await runInImage(User, [...Entrypoint, ...Cmd])).stdout, /^Usage: vmm-lite/);
    assert.match((await runInImage(User, [...Entrypoint, 'provision', '--sample'])).stdout, /^aci_config:/m);
  });

  it('contains no sandbox, and explains where to get the demo', async () => {
    const containsEtcdFlag = (directory) =>
      readdirSync(directory).some(
        (name) => name.endsWith('.js') && readFileSync(join(directory, name)).includes('etcd-servers'),
      );
    assert.deepEqual([join(ROOT, 'dist'), join(image.root, 'app')].map(containsEtcdFlag), [true, false]);
    const { exit, stderr } = await runInImage(ARBITRARY_USER, [...image.config.Entrypoint, 'demo']);
    assert.match(stderr, /The image does not include the demo/);
    assert.equal(exit, 2);
  });

  it('has its libraries detected by an SBOM scanner', async () => {
    const syft = await findProgram('syft', { onProgress: console.error });
    const args = [`dir:${join(image.root, 'app')}`, '--override-default-catalogers=image', '--output=purls'];
    const env = { HOME: image.workspace.dir, SYFT_CHECK_FOR_APP_UPDATE: 'false' };
    const purls = await image.workspace.run(syft, args, { env });
    for (const name of ['axios', 'ws', 'yaml', 'follow-redirects']) assert.ok(purls.includes(`pkg:npm/${name}@`), name);
  });

  scenario(
    "syncs NADs with a pod's service account, read-only and as an arbitrary user, and exits on SIGTERM",
    async (fixture) => {
      const port = await findFreePort();
      const input = fixture.site.writeInput({
        aci_config: { apic_tls_cert: 'apic.crt', sync_login: { keyfile: 'user.key' } },
        daemon: { leader_election: true, listen: `${LOOPBACK}:${port}` },
      });
      const files = { 'config.yaml': input, 'apic.crt': fixture.site.caFile, 'user.key': fixture.site.keyFile };
      for (const [name, path] of Object.entries(files))
        image.mount(`/etc/vmm-lite/${name}`, readFileSync(path, 'utf8'));
      const { server, ca, token } = fixture.cluster.access;
      for (const [name, content] of Object.entries({ 'ca.crt': ca, token, namespace: fixture.ns }))
        image.mount(`${SERVICE_ACCOUNT_DIRECTORY}/${name}`, content);
      fixture.publishEpg(WEB, 101);
      await fixture.cluster.setMonitoredAaeps(AAEP);

      const command = [...image.config.Entrypoint, 'run', '--config', '/etc/vmm-lite/config.yaml'];
      const podEnv = { HOME: '/', KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: new URL(server).port };
      const daemon = image.start(ARBITRARY_USER, command, podEnv);
      fixture.programs.push(daemon);
      fixture.addCleanup(() => daemon.stop());
      await fixture.waitForVlan(WEB, 101);
      await fixture.waitForReady('True');
      assert.match(readFileSync(`/proc/${daemon.process.pid}/status`, 'utf8'), /^Uid:\s+1000680000\s/m);
      assert.equal((await fetch(`http://${LOOPBACK}:${port}/metrics`)).status, 200);
      fixture.fabric.detach(AAEP, WEB);
      await fixture.waitForDeletion(WEB);
      assert.equal(await daemon.stop('SIGTERM'), 0);
      assert.equal(daemon.stderr, '');
    },
  );
});
