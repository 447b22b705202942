import { setTimeout as sleep } from 'node:timers/promises';
import { buildMtvCrds } from '../../src/sandbox/kube/crds.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { NODES_PATH, type RawNode } from '../racks/racks-fixture.ts';
import { readResidentMiB } from '../support/processes.ts';
import type { E2eFixture } from '../support/e2e-fixture.ts';
import { ChangeGenerator } from './changes.ts';
import { EPISODES, createBinding } from './episodes.ts';
import { type Fault, buildFaultTable, KILL_LEADER } from './faults.ts';
import { Model } from './model.ts';
import { findRestrictionDifferences } from './owners.ts';
import { Random } from './random.ts';
import { Oracle } from './oracle.ts';
import { findLeader, Replica } from './replica.ts';

export interface SoakOptions {
  seed: string;
  changes: number;
  faults: number;
  seconds: number;
  episode?: string;
}

const CHANGES_PER_ROUND = 25;
const ROUNDS_PER_EPISODE = 5;
/** How long the cluster must match the model; longer than one poll interval. */
const STABLE_MS = 1200;
/** Covers the expiry of the Lease and the longest backoff. */
const CONVERGENCE_TIMEOUT_SECONDS = 90;
/** After this fraction of the rounds the leader is not restarted, so that its final memory usage can reveal a leak. */
const RESTART_FRACTION = 0.5;

/** Runs rounds of concurrent changes and faults, and waits for convergence after each. */
export class Soak {
  readonly completed = { rounds: 0, changes: 0, faults: 0, kills: 0, episodes: 0 };
  /** The changes and faults of the current round. */
  journal: string[] = [];
  readonly model = new Model();
  readonly oracle;
  readonly replicas;
  readonly #random;
  readonly #changes;
  readonly fixture: E2eFixture;
  readonly options: SoakOptions;

  constructor(fixture: E2eFixture, options: SoakOptions) {
    this.fixture = fixture;
    this.options = options;
    this.#random = new Random(options.seed);
    this.model.kind = this.#random.pick(['bridge', 'localnet']);
    this.oracle = new Oracle(this.model, fixture.mirror);
    this.replicas = [new Replica(fixture, this.oracle, 'key'), new Replica(fixture, this.oracle, 'password')];
    this.#changes = new ChangeGenerator(fixture, this.model, this.oracle, new Random(`${options.seed}/changes`));
  }

  async run(log: (line: string) => void) {
    await this.fixture.site.addController();
    await this.fixture.installCrds(...buildMtvCrds());
    await this.#changes.createInitialState();
    for (const replica of this.replicas) await replica.start();
    await this.#waitForConvergence();
    await this.#changes.addWorkloads();
    log(`Memory at the start: ${this.#formatMemoryUsage()}`);

    const roundCount = Math.ceil(this.options.changes / CHANGES_PER_ROUND);
    const switchRounds = [
      1,
      ...[0.4, 0.7, 1].map((fraction) => Math.floor(fraction * RESTART_FRACTION * roundCount)),
    ].filter(Boolean);
    const deadline = performance.now() + this.options.seconds * 1000;
    if (this.options.episode !== undefined) {
      return this.#runEpisode(this.options.episode);
    }
    // Even the shortest run includes every episode, and one round with each NAD kind.
    while (this.completed.episodes < Object.keys(EPISODES).length) await this.#runEpisode();
    for (let round = 0; round < roundCount && (round < 2 || performance.now() < deadline); round++) {
      this.#beginRound();
      if (switchRounds.includes(round)) await this.#restartWithOtherKind();
      const countDue = (counter: 'changes' | 'faults') =>
        Math.ceil((this.options[counter] * (round + 1)) / roundCount) - this.completed[counter];
      await Promise.all([
        this.#applyChanges(countDue('changes')),
        this.#injectFaults(countDue('faults'), round < RESTART_FRACTION * roundCount),
      ]);
      await this.#waitForConvergence();
      if (++this.completed.rounds % ROUNDS_PER_EPISODE === 0) await this.#runEpisode();
      if (this.completed.rounds % 4 === 0) log(`After ${this.completed.changes} changes: ${this.#formatMemoryUsage()}`);
    }
    log(`Memory at the end: ${this.#formatMemoryUsage()}`);
  }

  #beginRound() {
    this.journal = [];
    for (const { requests } of [...this.fixture.site.controllers, ...this.replicas.map(({ gateway }) => gateway)])
      requests.length = 0;
    this.oracle.beginRound();
  }

  async #runEpisode(episodeName?: string) {
    const names = Object.keys(EPISODES);
    const episodeIndex = this.completed.episodes++;
    const name = episodeName ?? names[episodeIndex % names.length]!;
    const { fixture, model, oracle, replicas } = this;
    const waitForConvergence = () => this.#waitForConvergence().then(() => oracle.beginRound());
    const random = new Random(`${this.options.seed}/episode ${episodeIndex}`);
    const context = { fixture, model, oracle, replicas, changes: this.#changes, random, waitForConvergence };
    const binding = createBinding(context, episodeIndex);
    this.#beginRound();
    this.#appendJournal(`EPISODE ${name}, with ${binding.epg}`);
    await EPISODES[name]!(context, binding);
    await this.#waitForConvergence();
  }

  async #restartWithOtherKind() {
    await Promise.all(this.replicas.map((replica) => replica.stop('SIGTERM')));
    this.model.kind = this.model.kind === 'bridge' ? 'localnet' : 'bridge';
    this.oracle.recordChange();
    this.#appendJournal(`restart with ${this.model.kind} NADs`);
    for (const replica of this.replicas) await replica.start();
    await waitUntil(() => findLeader(this.replicas).leaseWrittenAt, 'a leader', {
      seconds: CONVERGENCE_TIMEOUT_SECONDS,
    });
  }

  async #applyChanges(count: number) {
    for (let index = 0; index < count; index++, this.completed.changes++) {
      await sleep(this.#changes.random.pick([0, 0, 10, 40, 80, 200]));
      this.#appendJournal(await this.#changes.applyRandomChange());
    }
  }

  async #injectFaults(count: number, mayKillLeader: boolean) {
    const table = buildFaultTable(this.fixture, this.oracle, this.replicas);
    if (!mayKillLeader) delete table[KILL_LEADER];
    const queues: Record<Fault['queue'], Promise<void>> = { apic: Promise.resolve(), cluster: Promise.resolve() };
    for (let index = 0; index < count; index++) {
      const name = this.#random.pickWeighted(table);
      const [fault, random] = [table[name]!, new Random(`${this.options.seed}/fault ${this.completed.faults++}`)];
      if (name.startsWith('kill')) this.completed.kills++;
      queues[fault.queue] = queues[fault.queue].then(async () => {
        const [delay, duration] = [random.pickInteger(0, 600), random.pickInteger(300, 1200) + (fault.extraMs ?? 0)];
        await sleep(delay);
        this.#appendJournal(`FAULT ${name}, for ${duration} ms`);
        const clearFault = await fault.begin(random);
        await sleep(duration);
        await clearFault?.();
      });
    }
    await Promise.all(Object.values(queues));
  }

  async #waitForConvergence() {
    const deadline = performance.now() + CONVERGENCE_TIMEOUT_SECONDS * 1000;
    for (let lastMismatchAt = performance.now(); performance.now() < lastMismatchAt + STABLE_MS; await sleep(100)) {
      if (this.oracle.violations.length > 0) throw new Error(this.oracle.violations.join('\n'));
      const nodes = await this.fixture.cluster.list<RawNode>(NODES_PATH);
      const nads = [...this.fixture.mirror.current.values()];
      const getModifiedAt = (dn: string) => Date.parse(this.fixture.fabric.get(dn)!.attrs.modTs!);
      const differences = [
        ...this.model.findDifferences(nads, this.oracle.protectedClaims),
        ...findRestrictionDifferences(this.model, { nads, nodes, getModifiedAt }),
      ];
      if (!findLeader(this.replicas).leaseWrittenAt) differences.push('no replica is the leader');
      if (differences.length === 0) continue;
      lastMismatchAt = performance.now();
      if (lastMismatchAt > deadline)
        throw new Error(`No convergence after ${CONVERGENCE_TIMEOUT_SECONDS} s:\n${differences.join('\n')}`);
    }
  }

  #appendJournal(line: string) {
    this.journal.push(`${new Date().toISOString()} ${line}`);
  }

  #formatMemoryUsage() {
    const leader = findLeader(this.replicas);
    const ageSeconds = Math.round((performance.now() - leader.startedAt) / 1000);
    return `the leader, ${ageSeconds} s old, has ${readResidentMiB(leader.child.process.pid!)} MiB resident with ${this.fixture.mirror.current.size} NADs`;
  }
}
