import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { CommandSession } from '../../src/cli/session.ts';
import { anonymizeSnapshot } from '../../src/commands/snapshot/anonymize/anonymize.ts';
import { loadSnapshot } from '../../src/observe/snapshot/file.ts';
import { FORMAT_1_PATH, loadDemoSnapshot } from '../fixtures/snapshots.ts';
import { collectCommandResults } from '../observe/command-results.ts';
import type { Random } from '../soak/random.ts';
import { mutateBytes, mutateTree } from './mutations.ts';

const QUERIES = {
  epgs: ['uni/tn-Prod/ap-shop/epg-web'],
  workloads: [{ by: 'vm' as const, value: 'ledger-1', namespace: 'billing' }],
};

function defineTarget(tree: object) {
  const json = Buffer.from(JSON.stringify(tree));
  const compress = (content: string | Buffer) => gzipSync(content, { level: 1 });
  const mutateValues = (random: Random) => compress(JSON.stringify(mutateTree(tree, random)));
  const mutations = [
    ...[mutateValues, mutateValues, mutateValues],
    (random: Random) => compress(mutateBytes(json, random)),
    (random: Random) => mutateBytes(compress(json), random),
  ];
  return {
    fileName: 'snapshot.json.gz',
    createContent: (random: Random) => random.pick(mutations)(random),
    loadFile: loadSnapshot,
    async runCommands(snapshot) {
      await collectCommandResults(new CommandSession({}, snapshot), QUERIES);
      anonymizeSnapshot(snapshot);
    },
  };
}

export const TARGETS = {
  'snapshot-1': defineTarget(JSON.parse(gunzipSync(readFileSync(FORMAT_1_PATH)).toString())),
  'snapshot-2': defineTarget(await loadDemoSnapshot()),
};
