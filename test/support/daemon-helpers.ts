import assert from 'node:assert/strict';
import type { Child } from '../../src/sandbox/child.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP } from './nads.ts';
import type { E2eFixture } from './e2e-fixture.ts';

export function waitForLog(program: Child, pattern: RegExp, seconds?: number) {
  return waitUntil(() => pattern.exec(program.log), `the log to match ${pattern}`, { seconds });
}

/** Waits until `count` APIC polls have started and finished, so that the daemon has had the opportunity to act. */
export async function waitForPolls(fixture: E2eFixture, count = 2) {
  const countReads = () =>
    fixture.site.controllers.flatMap(({ requests }) => requests).filter((line) => line.includes(`attentp-${AAEP}.json`))
      .length;
  const expectedCount = countReads() + count + 1;
  await waitUntil(() => countReads() >= expectedCount, `${count} polls`);
}

export const waitForSubscriptions = (apic: E2eFixture['apic'], seconds?: number) =>
  waitUntil(() => apic.sessions.subscriptionCount >= 4, 'the subscriptions', { seconds });

/** Returns the sum of the samples whose name and labels start with `prefix`. Fails if there are none. */
export async function fetchMetric(address: string, prefix: string) {
  const lines = (await (await fetch(`http://${address}/metrics`)).text())
    .split('\n')
    .filter((line) => line.startsWith(prefix));
  assert.ok(lines.length > 0, `no metric sample starts with ${prefix}`);
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export const generateEpgs = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`Prod/bulk/e${index}`, 1000 + index]));
