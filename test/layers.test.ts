import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Linter } from 'eslint';
import { createImportRules } from '../scripts/import-rules.js';

/** Returns the lint messages for `tree`, which maps each file to the paths that it imports. */
function runLinter(tree) {
  const root = mkdtempSync(join(tmpdir(), 'vmm-lite-lint-'));
  const files = Object.entries(tree).map(([file, paths]) => [
    join(root, file),
    paths.map((importPath) => `import('${importPath}');`).join('\n'),
  ]);
  for (const [path, text] of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const config = {
    files: ['**/*.ts'],
    plugins: { directories: { rules: createImportRules(root) } },
    rules: { 'directories/no-cycles': 'error', 'directories/commands-apart': 'error' },
  };
  const messages = files.flatMap(([path, text]) => new Linter({ cwd: root }).verify(text, config, path));
  rmSync(root, { recursive: true });
  return messages.map(({ message }) => message);
}

describe('the ESLint rules for directory imports', () => {
  it('reject two directories that import each other, even if no file is in a cycle', () => {
    assert.deepEqual(runLinter({ 'plan/a/one.ts': ['../b/two.ts'], 'plan/b/three.ts': ['../a/deep/four.ts'] }), [
      'This import creates a cycle: plan/a -> plan/b -> plan/a.',
      'This import creates a cycle: plan/b -> plan/a -> plan/b.',
    ]);
  });

  it('reject a cycle through a file next to the directories', () => {
    const messages = runLinter({
      'a/one.ts': ['../types.ts'],
      'types.ts': ['./b/two.ts'],
      'b/three.ts': ['../a/four.ts'],
    });
    assert.equal(messages[0], 'This import creates a cycle: a -> types.ts -> b -> a.');
  });

  it("reject an import from another command's directory", () => {
    assert.deepEqual(runLinter({ 'commands/report/page/page.ts': ['../../trace/path.ts'] }), [
      'commands/report may not import commands/trace.',
    ]);
  });

  it('allow acyclic imports', () => {
    const tree = {
      'commands/program.ts': ['./trace/command.ts', 'commander'],
      'commands/trace/command.ts': ['./action.ts', '../../checks/node.ts'],
    };
    assert.deepEqual(runLinter(tree), []);
  });
});
