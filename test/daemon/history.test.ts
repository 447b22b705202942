// Runs fixed and random histories against the in-memory daemon. The invariants use none of the planner's code.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { historyArbitrary } from './history-arbitraries.ts';
import { EXAMPLES } from './history-examples.ts';
import { runHistory } from './history-runner.ts';

const RUN_OPTIONS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 12) };

describe('a VM can start where its EPG owns its VLAN, and nowhere that it has another owner', function () {
  this.timeout(RUN_OPTIONS.numRuns * 10_000);

  for (const [title, { expectedCases = [], ...example }] of Object.entries(EXAMPLES))
    it(`when ${title}`, async () => {
      for (const [kind, naming] of [
        ['bridge', 'hashed'],
        ['localnet', 'readable'],
      ]) {
        const coveredCases = await runHistory({ ...example, kind, naming }, { waitsForIdle: false });
        assert.deepEqual([...new Set(expectedCases).difference(coveredCases)], []);
      }
    });

  it('in any history of racks, claims, nodes, restarts, and failed reads and writes', () =>
    fc.assert(
      fc.property(historyArbitrary, async (history) => void (await runHistory(history))),
      RUN_OPTIONS,
    ));
});
