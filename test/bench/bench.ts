import { setTimeout as sleep } from 'node:timers/promises';
import { mapBounded } from '../../src/runtime/async.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP } from '../support/nads.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { readResourceUsage } from './usage.ts';

export interface BenchWorkload {
  epgs: number;
  pods: number;
  idle: number;
}

export const APIC_LATENCY_MS = 20;
export const NAMESPACE_COUNT = 20;
const CHANGE_COUNT = 15;
export const CONCURRENCY = 16;
const TIMEOUT_SECONDS = 600;
/** The default settings, except for the removal delay and a listener on a free loopback port. */
const DEFAULT_SETTINGS = { daemon: { poll_schedule: undefined, leader_election: undefined, listen: '127.0.0.1:0' } };

export const computeMedian = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** One run of the built daemon on one workload, compared with the API server's own time for the same writes. */
export class Bench {
  #namespaces: string[] = [];
  readonly fixture: E2eFixture;
  readonly workload: BenchWorkload;

  constructor(fixture: E2eFixture, workload: BenchWorkload) {
    this.fixture = fixture;
    this.workload = workload;
  }

  async run() {
    const { fixture, workload } = this;
    this.#namespaces = await Promise.all(
      Array.from({ length: NAMESPACE_COUNT }, (_, index) => fixture.createNamespace(`team${index}`)),
    );
    // The first round only warms up the API server.
    await this.#measureBaseline();
    const baselineMs = await this.#measureBaseline();
    const floorChangeMs = await this.#measureChangeBaseline();
    await this.#populate();

    const cold = await this.#measureCost(() =>
      this.#measureDuration(() => fixture.startDaemon(DEFAULT_SETTINGS), workload.epgs),
    );
    for (let eventCount; eventCount !== fixture.mirror.history.length; await sleep(3000))
      eventCount = fixture.mirror.history.length;
    const coldWrites = this.#countWrites();
    const changes = await this.#measureCost(() => this.#measureChanges());
    const before = readResourceUsage(fixture.daemon);
    const idle = await this.#measureCost(() => sleep(workload.idle * 1000));
    const after = readResourceUsage(fixture.daemon);
    await fixture.daemon.stop('SIGTERM');
    fixture.publishEpg('Zz/app/last', 3850);
    const restart = await this.#measureCost(() =>
      this.#measureDuration(() => fixture.startDaemon(DEFAULT_SETTINGS), workload.epgs + 1),
    );

    return {
      floorSeconds: baselineMs / 1000,
      coldSeconds: cold.result / 1000,
      restartSeconds: restart.result / 1000,
      floorChangeMs,
      ...changes.result,
      'cold / floor': cold.result / baselineMs,
      'restart / floor': restart.result / baselineMs,
      'create / floor': changes.result.createMs / floorChangeMs,
      'delete / floor': changes.result.deleteMs / floorChangeMs,
      coldWritesPerNad: coldWrites / workload.epgs,
      coldApicRequests: cold.apic,
      apicRequestsPerChange: changes.apic / (2 * CHANGE_COUNT),
      apicKiBPerChange: changes.apicKiB / (2 * CHANGE_COUNT),
      idleApicKiBPerMinute: (idle.apicKiB * 60) / workload.idle,
      idleApicRequestsPerMinute: (idle.apic * 60) / workload.idle,
      restartKubeWrites: restart.writes,
      idleKubeWritesPerMinute: (idle.writes * 60) / workload.idle,
      idleCpuPercent: (100 * (after.cpuSeconds - before.cpuSeconds)) / workload.idle,
      peakMiB: after.peakMiB,
    };
  }

  #generateEpgs(count: number) {
    return Array.from({ length: count }, (_, index) => ({
      index,
      ns: this.#namespaces[index % NAMESPACE_COUNT],
      epg: `T${index % NAMESPACE_COUNT}/app/e${index}`,
    }));
  }

  async #measureBaseline() {
    const { fixture } = this;
    const { epgs } = this.workload;
    const createNads = () =>
      mapBounded(this.#generateEpgs(epgs), CONCURRENCY, ({ index, ns, epg }) =>
        fixture.createCiscoNad(epg, 2 + index, { ns }),
      );
    const ms = await this.#measureDuration(createNads, epgs);
    await this.#measureDuration(
      () => Promise.all(this.#namespaces.map((ns) => fixture.cluster.call('DELETE', paths.nads(ns)))),
      0,
    );
    return ms;
  }

  async #measureChangeBaseline() {
    const durationsMs = [];
    for (let count = 0; count < CHANGE_COUNT; count++) {
      await sleep(200);
      durationsMs.push(
        APIC_LATENCY_MS + (await this.#measureDuration(() => this.fixture.createCiscoNad('Floor/app/one', 2), 1)),
      );
      await this.#measureDuration(
        () => this.fixture.cluster.call('DELETE', this.fixture.getNadPath('Floor/app/one')),
        0,
      );
    }
    return computeMedian(durationsMs);
  }

  async #populate() {
    const { fixture } = this;
    const { epgs, pods } = this.workload;
    const padding = { note: 'x'.repeat(4000) };
    await mapBounded(this.#generateEpgs(pods), CONCURRENCY, ({ index, ns }) =>
      fixture.cluster.createPod(ns, `pod${index}`, padding),
    );
    for (let index = 0; index < NAMESPACE_COUNT; index++)
      fixture.fabric.addBridgeDomain(`T${index}/main`, [`10.${index}.0.1/16`]);
    for (const { index, ns, epg } of this.#generateEpgs(epgs)) {
      fixture.publishEpg(epg, 2 + index, { ns });
      fixture.fabric.useBridgeDomain(epg, 'main');
    }
    fixture.fabric.addAaep('OTHERS');
    for (let index = 0; index < 4 * epgs; index++) {
      const epg = `Other${index % 50}/app/e${index}`;
      fixture.fabric.addEpg(epg, { 'elsewhere-namespace': fixture.ns });
      fixture.fabric.attach('OTHERS', epg, 2 + (index % 4000));
    }
    fixture.apic.latencyMs = APIC_LATENCY_MS;
    await fixture.cluster.setMonitoredAaeps(AAEP);
  }

  async #measureChanges() {
    const { fixture, workload } = this;
    const [creations, deletions] = [[], []] as number[][];
    for (let index = 0; index < CHANGE_COUNT; index++) {
      const epg = `New/app/e${index}`;
      creations.push(await this.#measureDuration(() => fixture.publishEpg(epg, 3810 + index), workload.epgs + 1));
      await sleep(1000);
      deletions.push(await this.#measureDuration(() => fixture.fabric.detach(AAEP, epg), workload.epgs));
      await sleep(1000);
    }
    return { createMs: computeMedian(creations), deleteMs: computeMedian(deletions) };
  }

  /** Returns the milliseconds from `action` until a watch reports `nadCount` NADs. */
  async #measureDuration(action: () => unknown, nadCount: number) {
    const { mirror } = this.fixture;
    let end: number | undefined;
    const recordEndTime = () => (end ??= mirror.current.size === nadCount ? performance.now() : undefined);
    mirror.on('change', recordEndTime);
    const start = performance.now();
    await action();
    const endTime = await waitUntil(() => end, `${nadCount} NADs`, { seconds: TIMEOUT_SECONDS });
    mirror.off('change', recordEndTime);
    return endTime - start;
  }

  async #measureCost<T>(work: () => Promise<T>) {
    const { apic } = this.fixture;
    const [requests, bytes, writes] = [apic.requests.length, apic.bytesSent, this.#countWrites()];
    const result = await work();
    const apicKiB = (apic.bytesSent - bytes) / 1024;
    return { result, apic: apic.requests.length - requests, apicKiB, writes: this.#countWrites() - writes };
  }

  #countWrites() {
    return this.fixture.gateway.listWrites().length;
  }
}
