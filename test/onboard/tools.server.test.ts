import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { formatPlaybook } from '../../src/commands/onboard/formats/ansible.ts';
import { formatTerraform } from '../../src/commands/onboard/formats/terraform.ts';
import { toEpgDn } from '../../src/sandbox/apic/distinguished-names.ts';
import { ADMIN, ApicSite } from '../../src/sandbox/apic/site.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { SETUP_TIMEOUT_MS, getSharedCredentials } from '../support/scenario.ts';
import {
  getNamespaceAnnotation,
  applyWave,
  captureFabricState,
  createOnboardFabric,
  NODES_DOMAIN,
  getBoundVlans,
  planTestWave,
} from './fixture.ts';

const [WEB, DB] = ['Prod/shop/web', '010/no/1.5'];

describe('a wave in OpenTofu and Ansible', function () {
  this.timeout(SETUP_TIMEOUT_MS);
  let workspace: Workspace;
  beforeEach(() => void (workspace = new Workspace()));
  afterEach(() => workspace.close());

  async function runProgram(program: 'tofu' | 'ansible-playbook', args: string[], env = {}, input?: string) {
    const fullEnv = { PATH: process.env.PATH, HOME: workspace.dir, LC_ALL: 'C.UTF-8', ...env };
    const child = workspace.spawn(await findProgram(program), args, { cwd: workspace.dir, env: fullEnv, input });
    await child.exited;
    return child;
  }

  it("passes tofu fmt, and escapes template sequences in APIC's values", async () => {
    const fabric = createOnboardFabric([WEB, DB]);
    const value = '"${file("x")}\\ %{if} $${a}\n';
    fabric.annotate(WEB, 'cno-namespace', value);
    fabric.setEpg(WEB, { annotation: 'orchestrator:terraform' });
    const hcl = formatTerraform((await planTestWave(fabric, { aaep: ['A', 'B'] })).change);
    const checkFormat = async (text: string) =>
      runProgram('tofu', ['fmt', '-check', '-diff', workspace.write('wave.tf', text)]);
    assert.notEqual((await checkFormat(hcl.replace(' = ', '  = '))).exit, 0);
    const formatResult = await checkFormat(hcl);
    assert.equal(formatResult.exit, 0, formatResult.log);

    workspace.write('wave.tf', '');
    const consoleResult = await runProgram(
      'tofu',
      ['console'],
      {},
      `base64encode(${/content_on_destroy = \{ value = (.*) \}/.exec(hcl)![1]})`,
    );
    assert.equal(
      Buffer.from(JSON.parse(consoleResult.stdout.trim().split('\n').at(-1)!), 'base64').toString(),
      value,
      consoleResult.log,
    );
  });

  describe('as a playbook', () => {
    let site: ApicSite;
    beforeEach(async () => void (await (site = new ApicSite(workspace, await getSharedCredentials())).addController()));
    afterEach(() => site.stop());

    const runPlaybook = (playbook: string) =>
      runProgram('ansible-playbook', [workspace.write('wave.yml', playbook)], {
        ...{ ACI_HOST: '127.0.0.1', ACI_PORT: site.controllers[0]!.host.split(':')[1], ACI_USE_PROXY: 'no' },
        ...{ ACI_USERNAME: ADMIN, ACI_PASSWORD: site.credentials.adminPassword, SSL_CERT_FILE: site.caFile },
      });
    async function runAndCountChanges(playbook: string) {
      const { exit, log, stdout } = await runPlaybook(playbook);
      assert.equal(exit, 0, log);
      return Number(/changed=(\d+)/.exec(stdout)![1]);
    }

    it('preserves concurrent changes when applied and undone, and does not evaluate templates in annotations', async () => {
      const fabric = createOnboardFabric([WEB, DB], undefined, site.fabric);
      const injectedCode = "{{lookup('pipe','touch${IFS}ran')}}";
      fabric.annotate(DB, 'cno-namespace', injectedCode);
      const { change } = await planTestWave(fabric, { aaep: ['B'] });
      fabric.annotate(WEB, 'cno-namespace', 'meanwhile');

      assert.equal(await runAndCountChanges(formatPlaybook(change, false)), 3);
      assert.deepEqual(
        [getNamespaceAnnotation(fabric, WEB), getNamespaceAnnotation(fabric, DB)],
        ['meanwhile,shop', `${injectedCode},shop`],
      );
      assert.deepEqual(getBoundVlans(fabric), { [`B ${DB}`]: 100, [`B ${WEB}`]: 101 });

      await runAndCountChanges(formatPlaybook(change, true));
      assert.deepEqual(
        [getNamespaceAnnotation(fabric, WEB), getNamespaceAnnotation(fabric, DB)],
        ['meanwhile', injectedCode],
      );
      assert.deepEqual(getBoundVlans(fabric), { [`B ${WEB}`]: 101 });
      assert.deepEqual(
        [WEB, DB].map((epg) => !!fabric.get(`${toEpgDn(epg)}/rsdomAtt-[${NODES_DOMAIN}]`)),
        [true, false],
      );
      assert.ok(!existsSync(workspace.path('ran')));
    });

    it('removes only the annotation when undone without --unbind', async () => {
      const fabric = createOnboardFabric([WEB], undefined, site.fabric);
      const undo = await planTestWave(fabric, { undo: true });
      applyWave(fabric, await planTestWave(fabric));
      applyWave(fabric, await planTestWave(fabric, { aaep: ['B'], identifier: 'east' }));
      const expectedState = captureFabricState(fabric);
      assert.ok(expectedState.delete(`${toEpgDn(WEB)}/annotationKey-[cno-namespace]`));
      await runAndCountChanges(formatPlaybook(undo.change, true));
      assert.deepEqual(captureFabricState(fabric), expectedState);
    });

    it('keeps, with --unbind, what another cluster or rack has come to depend on', async () => {
      const fabric = createOnboardFabric([WEB, DB], undefined, site.fabric);
      const undo = await planTestWave(fabric, { undo: true, unbind: true });
      applyWave(fabric, await planTestWave(fabric));
      applyWave(fabric, await planTestWave(fabric, { epg: [WEB], identifier: 'east' }));
      applyWave(fabric, await planTestWave(fabric, { epg: [DB], aaep: ['B'], bindOnly: true }));
      await runAndCountChanges(formatPlaybook(undo.change, true));
      assert.deepEqual(getBoundVlans(fabric), { [`B ${DB}`]: 100, [`A ${WEB}`]: 101 });
      assert.deepEqual(
        fabric.listByClass('tagAnnotation').map(({ attrs }) => attrs.key),
        ['east-namespace'],
      );
      for (const epg of [WEB, DB]) assert.ok(fabric.get(`${toEpgDn(epg)}/rsdomAtt-[${NODES_DOMAIN}]`));
    });

    it('writes nothing if one of its VLANs has been used, or an EPG deleted, since it was printed', async () => {
      const fabric = createOnboardFabric([WEB], undefined, site.fabric);
      const { change } = await planTestWave(fabric);
      fabric.attach('A', DB, 100);
      const { exit, log } = await runPlaybook(formatPlaybook(change, false));
      assert.notEqual(exit, 0);
      assert.match(log, /The fabric has changed since this wave was printed/);
      fabric.detach('A', DB);
      fabric.deleteEpg(WEB);
      assert.match((await runPlaybook(formatPlaybook(change, false))).log, /An EPG has been deleted/);
      assert.deepEqual(
        site.controllers[0]!.requests.filter((line) => !/^GET|aaaLog/.test(line)),
        [],
      );
    });
  });
});
