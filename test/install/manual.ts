import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parse } from 'yaml';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';

const extractCodeBlocks = (text: string, language: string) =>
  [...text.matchAll(new RegExp(`^( *)\`\`\`${language}\n([^]*?)^\\1\`\`\``, 'gm'))].map(([, , block]) => block);

/** Runs `script` in a shell in the fixture's directory, as an administrator of the cluster and of APIC. */
export async function runShell(
  { workspace, plane, program, site }: E2eFixture,
  script: string,
  extraEnv: NodeJS.ProcessEnv = {},
) {
  const bin = workspace.path('bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(`${bin}/vmm-lite`, `#!/bin/sh\nexec '${process.execPath}' '${program}' "$@"`, { mode: 0o755 });
  const [helm, kubectl] = [await findProgram('helm'), await findProgram('kubectl')];
  const env = {
    PATH: [bin, dirname(helm), dirname(kubectl), process.env.PATH].join(':'),
    HOME: workspace.dir,
    KUBECONFIG: plane.kubeconfig,
    ACC_PROVISION_PASS: site.credentials.adminPassword,
    ...extraEnv,
  };
  // The manual tells users of Helm 3 to omit this flag.
  const isHelm3 = script.includes('--server-side') && (await workspace.run(helm, ['version'])).includes('"v3.');
  const effectiveScript = isHelm3 ? script.replace(/--server-side=\w+/, '') : script;
  const child = workspace.spawn('sh', ['-ec', effectiveScript], { env, cwd: workspace.dir });
  await child.exited;
  return child;
}

export async function assertScriptSucceeds(fixture: E2eFixture, script: string) {
  const { exit, log } = await runShell(fixture, script);
  assert.equal(exit, 0, `${script}\n${log}`);
  return log;
}

/** Reads a section of a page under docs/: a numbered step, or the text under a heading. */
export function readDocSection(page: string, section: number | string) {
  const sections = readFileSync(resolveAssetPath(`docs/${page}`), 'utf8').split(/^(?=\d+\. |## )/m);
  const text = sections.find((candidate) =>
    candidate.startsWith(typeof section === 'number' ? `${section}. ` : `## ${section}\n`),
  );
  assert.ok(text, `${page} has no ${section}`);
  const scripts = extractCodeBlocks(text, 'sh');
  const sentence = /should\s+see\s((?:`[^`]*`|[^.`])*)/.exec(text)?.[1] ?? '';
  const expectedOutputs = [...sentence.matchAll(/`(.*?)`/g)].map(([, expected]) => expected);
  return {
    scripts,
    yaml: extractCodeBlocks(text, 'yaml').map((block) => parse(block)),
    /** The section's sample output. */
    outputBlocks: extractCodeBlocks(text, 'text'),
    /**
     * Runs the section's commands that match `only`, and returns their output. If the section has a "should see"
     * sentence, they are retried until that output appears, since the daemon is asynchronous. Otherwise they must succeed.
     */
    async runCommands(fixture: E2eFixture, { linePattern = /./, env = {} } = {}) {
      const lines = scripts.join('').replaceAll('\\\n', '').split('\n');
      // The test cluster has no nodes, so a rollout never completes.
      const script = lines.filter((line) => linePattern.test(line) && !line.includes('rollout status')).join('\n');
      assert.ok(script, `${page} has no commands in ${section}`);
      let lastResult = await runShell(fixture, script, env);
      if (expectedOutputs.length === 0) assert.equal(lastResult.exit, 0, `${script}\n${lastResult.log}`);
      const hasExpectedOutput = () =>
        expectedOutputs.every((expected) => lastResult.log.replace(/\s+/g, ' ').includes(expected));
      const retryScript = async () =>
        hasExpectedOutput() || ((lastResult = await runShell(fixture, script, env)) && hasExpectedOutput());
      await waitUntil(retryScript, 'the output', { intervalMs: 500 }).catch(() =>
        assert.fail(
          `${page} expects ${expectedOutputs.join(' and ')} for\n${script}\nbut it printed\n${lastResult.log}`,
        ),
      );
      return lastResult.log;
    },
  };
}
