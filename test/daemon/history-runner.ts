import assert from 'node:assert/strict';
import { installClock, MINUTE } from './clock.ts';
import { findViolations } from './history-invariants.ts';
import { History } from './history.ts';

/** The time in which the daemon must react. It exceeds the timeouts of the first reads and of one node write. */
const REACTION_MS = 20_000;
/** Exceeds every backoff. */
const RECOVERY_MS = 65_000;
/** Exceeds the grace period plus the time for which a NAD's previous resource stays on the nodes. */
const CLEANUP_MS = 9 * MINUTE;

/** Returns the cases that the history covered. `waitsForIdle` adds the slow check that all writes end. */
export async function runHistory({ steps, ...initialState }, { waitsForIdle = true } = {}) {
  const [clock, history, coveredCases] = [installClock(), new History(initialState), new Set()];
  const { sim, nodeApi } = history;
  let stepCount = 0;
  const checkAfter = async (ms) => {
    sim.runChecks();
    await clock.tickAsync(ms);
    const violations = [...history.writeViolations, ...findViolations(history, coveredCases)];
    assert.equal(violations.length, 0, `at step ${stepCount}: ${violations.join('; ')}`);
  };
  try {
    for (const [[name, ...args], ms] of [...steps, [['check'], 0], [['settle'], 0]]) {
      stepCount++;
      if (name === 'check') await checkAfter(REACTION_MS);
      else if (name === 'settle') {
        history.clearFaults();
        await clock.tickAsync(RECOVERY_MS);
        await checkAfter(REACTION_MS);
      } else {
        history.runStep(name, ...args);
        await clock.tickAsync(ms);
      }
    }
    for (const { events } of sim.listWrites()) for (const { reason } of events) coveredCases.add(reason);
    if (!waitsForIdle) return coveredCases;
    await checkAfter(CLEANUP_MS);
    const [nadWriteCount, nodeWriteCount] = [sim.listWrites().length, nodeApi.writes.length];
    await checkAfter(RECOVERY_MS);
    const nadWrites = sim
      .listWrites()
      .slice(nadWriteCount)
      .map(({ key, reason }) => `${key} ${reason}`);
    const idleWrites = [...nadWrites, ...nodeApi.writes.slice(nodeWriteCount)];
    assert.equal(idleWrites.length, 0, `written while idle: ${idleWrites.join('; ')}`);
    return coveredCases;
  } finally {
    sim.stop();
    await clock.tickAsync(RECOVERY_MS);
    clock.uninstall();
  }
}
