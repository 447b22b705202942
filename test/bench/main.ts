import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { makeCredentials } from '../../src/sandbox/apic/site.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { createIntegerParser } from '../support/arguments.ts';
import { E2eFixture } from '../support/e2e-fixture.ts';
import { Bench, computeMedian, type BenchWorkload } from './bench.ts';
import { measureCommands } from './commands.ts';
import { measureAtScale } from './scale.ts';

const { runs, scale, commands, imageFlags, ...workload } = new Command('npm run bench --')
  .description("Measures the built daemon against the API server's own time for the same writes.")
  .option('--epgs <count>', 'EPGs that get a NAD', createIntegerParser(1, 3800), 300)
  .option('--pods <count>', 'pods to search through', createIntegerParser(0), 1000)
  .option('--idle <seconds>', 'how long to measure the idle daemon', createIntegerParser(1), 60)
  .option('--runs <count>', 'runs to take the medians of', createIntegerParser(1), 1)
  .option('--image-flags', "give Node the heap settings of the image's command")
  .option('--scale', 'measure instead the memory usage with 15,000 NADs on four AAEPs, with those settings')
  .option('--commands', 'measure instead the commands, with each of the pods a running VM')
  .parse()
  .opts<BenchWorkload & { runs: number; scale?: true; commands?: true; imageFlags?: true }>();

const dockerfile = readFileSync(new URL('../../Dockerfile', import.meta.url), 'utf8');
const entrypoint: string[] = JSON.parse(/^ENTRYPOINT (.*)/m.exec(dockerfile)[1]);

const results: Record<string, number>[] = [];
for (let run = 1; run <= runs; run++) {
  console.error(`Run ${run} of ${runs}`);
  const plane = await ControlPlane.start({ onProgress: console.error });
  const fixture = await new E2eFixture(plane, await makeCredentials()).open();
  if (scale || imageFlags) fixture.nodeFlags = entrypoint.filter((word) => word.startsWith('--'));
  try {
    if (scale) results.push(await measureAtScale(fixture));
    else results.push(await (commands ? measureCommands(fixture, workload) : new Bench(fixture, workload).run()));
  } finally {
    await fixture.stop();
    await plane.stop();
  }
}
for (const name of Object.keys(results[0])) {
  console.log(name.padEnd(28), Number(computeMedian(results.map((metrics) => metrics[name])).toPrecision(3)));
}
