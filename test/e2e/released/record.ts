// Records the NADs and nodes that a build stores: node test/e2e/released/record.ts PATH/dist/vmm-lite.js HISTORY...
// bridge.json and localnet.json were recorded with commit bf5a0bf, passed-*.json with 2268e8a, and *-rack*.json with 9a541a1.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { makeCredentials } from '../../../src/sandbox/apic/site.ts';
import type { SandboxNad } from '../../../src/sandbox/kube/cluster.ts';
import { ControlPlane } from '../../../src/sandbox/kube/control-plane.ts';
import { paths } from '../../../src/sandbox/kube/paths.ts';
import { NODES_PATH, type RawNode } from '../../racks/racks-fixture.ts';
import { E2eFixture } from '../../support/e2e-fixture.ts';
import { HISTORIES, NAMESPACE } from './histories.ts';

const [program, ...names] = process.argv.slice(2);
assert.ok(program && names.length > 0, 'Expected the path of the built program and at least one history name.');
const plane = await ControlPlane.start();
try {
  for (const [name, steps] of Object.entries(HISTORIES).filter(([name]) => names.includes(name))) {
    const fixture = await new E2eFixture(plane, await makeCredentials()).open();
    fixture.program = resolve(program);
    for (const { apply, launch } of steps) {
      await apply(fixture);
      const { exit, log } = await fixture.runCli(['run', '--once'], {
        ...launch,
        daemon: { removal_delay: undefined },
      });
      assert.equal(exit, 0, log);
    }
    const nads = (await fixture.cluster.list<SandboxNad>(paths.nads(fixture.ns))).map(
      ({ metadata: { name, labels, annotations }, spec }) => ({
        metadata: { name, labels, annotations },
        spec,
      }),
    );
    const nodes = (await fixture.cluster.list<RawNode>(NODES_PATH)).map(
      ({ metadata: { name, annotations }, status: { capacity, allocatable } }) => ({
        metadata: { name, annotations },
        status: { capacity, allocatable },
      }),
    );
    const writeRecording = (fileName: string, objects: object[]) => {
      const text = JSON.stringify(objects, undefined, 2).replaceAll(fixture.ns, NAMESPACE);
      writeFileSync(new URL(fileName, import.meta.url), `${text}\n`);
    };
    writeRecording(`${name}.json`, nads);
    if (nodes.length > 0) writeRecording(`${name}.nodes.json`, nodes);
    await fixture.close();
  }
} finally {
  await plane.stop();
}
