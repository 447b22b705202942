import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { ADMIN, ApicSite, type SandboxCredentials, type InputOverrides } from '../../src/sandbox/apic/site.ts';
import type { Child, ChildOptions } from '../../src/sandbox/child.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { AAEP, WEB } from '../support/nads.ts';
import { getSharedCredentials } from '../support/scenario.ts';
import { PROGRAM } from '../support/base-fixture.ts';

export const IMAGE = 'registry.example.com/vmm-lite:1';
export const INPUT_PATH = 'site/input.yaml';
export const RENDER_ARGS = ['-c', INPUT_PATH, '--image', IMAGE, '-o', 'out.yaml'];

export function assertExit(child: Child, expectedExitCode: number, stderrPattern = /^/) {
  assert.equal(child.exit, expectedExitCode, child.log);
  assert.match(child.stderr, stderrPattern);
  return child;
}

/** A working directory and a fabric, with no cluster. The input file names the user `reader`, which APIC does not have. */
export class ProvisionFixture {
  readonly workspace = new Workspace();
  readonly site;
  readonly fabric;
  readonly credentials: SandboxCredentials;

  constructor(credentials: SandboxCredentials) {
    this.credentials = credentials;
    this.site = new ApicSite(this.workspace, credentials);
    this.fabric = this.site.fabric;
    this.fabric.addAaep(AAEP);
    this.fabric.addEpg(WEB, { 'cno-namespace': 'shop' });
    this.fabric.attach(AAEP, WEB, 101);
    mkdirSync(this.workspace.path('site'));
  }

  get requests() {
    return this.site.controllers.flatMap(({ requests }) => requests);
  }

  get writes() {
    return this.requests.filter((line) => !line.startsWith('GET') && !line.includes('aaaLogin'));
  }

  writeInput({ aci_config, vmm_lite_config, ...otherSections }: InputOverrides = {}) {
    const sections = {
      aci_config: { sync_login: undefined, ...aci_config },
      vmm_lite_config: { apic_username: 'reader', ...vmm_lite_config },
    };
    this.site.writeInput({ ...sections, ...otherSections }, INPUT_PATH);
  }

  readFile(name: string) {
    return readFileSync(this.workspace.path(name), 'utf8');
  }

  /** Returns the names of the other files in the input file's directory. */
  listSiteFiles() {
    return readdirSync(this.workspace.path('site')).filter((name) => name !== 'input.yaml');
  }

  async provision(args: string[], options: ChildOptions = {}) {
    const childOptions = { cwd: this.workspace.dir, env: {}, ...options };
    const child = this.workspace.spawn(process.execPath, [PROGRAM, 'provision', ...args], childOptions);
    await child.exited;
    return child;
  }

  provisionAsAdmin(...args: string[]) {
    return this.provision([...args, '-u', ADMIN], { env: { ACC_PROVISION_PASS: this.credentials.adminPassword } });
  }
}

export function provisionScenario(
  title: string,
  runTest: (fixture: ProvisionFixture, test: Mocha.Context) => Promise<void>,
) {
  it(title, async function () {
    const fixture = new ProvisionFixture(await getSharedCredentials());
    try {
      await fixture.site.addController();
      fixture.writeInput();
      await runTest(fixture, this);
    } finally {
      await fixture.site.stop();
      await fixture.workspace.close();
    }
  });
}
