import assert from 'node:assert/strict';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { findLeakedResources } from '../support/processes.ts';

/** Arguments for a shell that waits for its own child. Both processes have `dir` in their arguments. */
const buildShellArgs = (dir) => ['-c', `sh -c 'echo started; sleep 600; :' "$0" & wait`, dir];

describe('a workspace', () => {
  let parentWorkspace;
  beforeEach(() => (parentWorkspace = new Workspace()));
  afterEach(() => parentWorkspace.close());
  const listResources = () => findLeakedResources(`${parentWorkspace.dir}/`);

  it('kills its processes and their children, and deletes its directory, on close', async () => {
    const workspace = new Workspace(parentWorkspace.dir);
    const child = workspace.spawn('sh', buildShellArgs(workspace.dir));
    await waitUntil(() => child.stdout, 'the child');
    assert.equal(listResources().length, 4);
    await workspace.close();
    assert.deepEqual(listResources(), []);
  });

  it('cleans up when the owning process is killed', async () => {
    const script = `
      import { Workspace } from ${JSON.stringify(new URL('../../src/sandbox/workspace.ts', import.meta.url))};
      const workspace = new Workspace(process.env.PARENT);
      workspace.spawn('sh', (${buildShellArgs})(workspace.dir)).process.stdout.pipe(process.stdout);`;
    const env = { ...process.env, PARENT: parentWorkspace.dir };
    const owner = parentWorkspace.spawn(process.execPath, ['--input-type=module', '-e', script], { env });
    await waitUntil(() => owner.stdout, 'the child');
    assert.equal(listResources().length, 4);
    await owner.stop('SIGKILL');
    await waitUntil(() => listResources().length === 0, 'the cleanup');
  });

  it('reports a failed or missing program, with its output', async () => {
    await assert.rejects(
      parentWorkspace.run('sh', ['-c', 'echo no space left >&2; exit 7']),
      /exited with 7:\nno space left/,
    );
    await assert.rejects(parentWorkspace.run(parentWorkspace.path('absent'), []), /ENOENT/);
  });
});
