import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { listCommands, renderCommandsPage, PAGE } from '../../scripts/commands.ts';

describe('the command reference', () => {
  it("matches the program's flags", async () => {
    assert.equal(readFileSync(PAGE, 'utf8'), await renderCommandsPage(), 'Run: npm run docs');
  });

  for (const [commandName, command] of listCommands()) {
    it(`describes ${commandName}, whose help has examples`, () => {
      assert.ok(
        readFileSync(PAGE, 'utf8').includes(`| [\`${commandName}\`](`),
        'the command is missing from the first table',
      );
      let help = '';
      command.configureOutput({ writeOut: (chunk) => (help += chunk) }).outputHelp();
      assert.match(help, new RegExp(`Examples:\n  vmm-lite ${commandName}`));
    });
  }
});
