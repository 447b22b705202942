import { randomInt } from 'node:crypto';
import { Command, Option } from 'commander';
import { getErrorMessage } from '../../src/runtime/errors.ts';
import { makeCredentials } from '../../src/sandbox/apic/site.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { createIntegerParser } from '../support/arguments.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { EPISODES } from './episodes.ts';
import { Soak, type SoakOptions } from './soak.ts';

const options = new Command('npm run soak --')
  .description('Runs two replicas of the built daemon through random changes and faults, and checks every NAD.')
  .option('--seed <text>', 'repeats the changes and faults of an earlier run', String(randomInt(1e9)))
  .option('--changes <count>', 'changes to the fabric and the cluster', createIntegerParser(1), 2000)
  .option('--faults <count>', 'faults among them', createIntegerParser(0), 200)
  .option('--seconds <count>', 'start no new round after this many seconds', createIntegerParser(1), Infinity)
  .addOption(new Option('--episode <name>', 'run only this episode').choices(Object.keys(EPISODES)))
  .parse()
  .opts<SoakOptions>();

console.log(`Seed ${options.seed}`);
const plane = await ControlPlane.start({ onProgress: console.error });
const fixture = await new E2eFixture(plane, await makeCredentials()).open();
const soak = new Soak(fixture, options);
const startTime = performance.now();
try {
  await soak.run(console.log);
  const { rounds, changes, faults, kills, episodes } = soak.completed;
  const { created, edited, marked, rebound, fenced, deleted } = soak.oracle.counts;
  const seconds = Math.round((performance.now() - startTime) / 1000);
  console.log(
    `NADs: ${created} created, ${edited} edited, ${marked} marked out of sync, ${rebound} rebound, ${fenced} fenced, ${deleted} deleted`,
  );
  console.log(
    `No violation in ${changes} changes and ${faults} faults (${kills} kill -9), ${rounds} rounds, ${episodes} episodes, ${seconds} s`,
  );
} catch (error) {
  for (const { child } of soak.replicas) console.error(`--- Last lines of a replica's log:\n${child?.getLogTail(60)}`);
  const { policy, epgs, bindings, namespaces } = soak.model;
  console.error(`--- Policy: ${JSON.stringify(policy)}\n--- Namespaces: ${[...namespaces]}`);
  for (const [id, { epg, vlan }] of bindings) console.error(`Binding ${id}, VLAN ${vlan}, for ${epgs.get(epg)}`);
  for (const [key, nad] of fixture.mirror.current)
    console.error(`NAD ${key} ${JSON.stringify(nad.metadata.annotations)}`);
  console.error(`--- Round ${soak.completed.rounds + 1}:\n${soak.journal.join('\n')}`);
  console.error(`--- VIOLATION with --seed ${options.seed}:\n${getErrorMessage(error)}`);
  process.exitCode = 1;
} finally {
  await fixture.close();
  await plane.stop();
}
