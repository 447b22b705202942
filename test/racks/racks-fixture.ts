import { KEY } from '../../src/model/nad.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import type { SandboxObject } from '../../src/sandbox/kube/api.ts';
import { addCabledNode, type CabledNodeSpec } from '../../src/sandbox/kube/cabled-nodes.ts';
import { buildNodeNetworkStateCrd } from '../../src/sandbox/kube/crds.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, getAnnotations } from '../support/nads.ts';
import type { NadOptions, E2eFixture } from '../support/e2e-fixture.ts';

export const NODES_PATH = '/api/v1/nodes';
export const RACKS = [AAEP, 'Rack2', 'Rack3', 'Rack4'];

export type RawNode = SandboxObject & { status: Record<'capacity' | 'allocatable', Record<string, string>> };

/** Adds several racks to an end-to-end fixture, each with a pair of leaves. */
export class RacksFixture {
  #hostCount = 0;
  readonly fixture: E2eFixture;

  private constructor(fixture: E2eFixture) {
    this.fixture = fixture;
  }

  /** Monitors `rackCount` racks. The nodes are deleted when the test ends. */
  static async open(fixture: E2eFixture, rackCount: number) {
    await fixture.installCrds(buildNodeNetworkStateCrd());
    fixture.addCleanup(() => fixture.cluster.tryCall('DELETE', NODES_PATH));
    for (const aaep of RACKS.slice(1, rackCount)) fixture.fabric.addAaep(aaep);
    await fixture.cluster.setMonitoredAaeps(...RACKS.slice(0, rackCount));
    return new RacksFixture(fixture);
  }

  /** Connects `host` to a free port on both leaves of the rack with the 0-based index `rack`. */
  connectHost(host: string, rack: number): CabledNodeSpec {
    const [leaves, port] = [[101 + 2 * rack, 102 + 2 * rack], ++this.#hostCount];
    configureHostPorts(this.fixture.fabric, { host, aaep: RACKS[rack]!, leaves, port });
    return { leafPorts: leaves.map((leaf) => [leaf, port]) };
  }

  addNode(name: string, rack: number, labels?: Record<string, string>) {
    return addCabledNode(this.fixture.cluster, name, { ...this.connectHost(name, rack), labels });
  }

  listNodes() {
    return this.fixture.cluster.list<RawNode>(NODES_PATH);
  }

  getResourceName(epg: string, options?: NadOptions): string | undefined {
    const nad = this.fixture.getNad(epg, options);
    return nad && getAnnotations(nad)[KEY.resourceName];
  }

  /** Waits until the VMs of this EPG's NAD are schedulable on exactly `nodeNames`. */
  waitForPlacement(epg: string, nodeNames: string[], options?: NadOptions) {
    const isPlaced = async () => {
      const resource = this.getResourceName(epg, options);
      const schedulableNodes = (await this.listNodes()).filter(
        ({ status }) => !resource || (status.allocatable[resource] ?? '0') !== '0',
      );
      return (
        this.fixture.getNad(epg, options) &&
        schedulableNodes.map(({ metadata }) => metadata.name).join() === nodeNames.join()
      );
    };
    return waitUntil(isPlaced, `the VMs of ${epg} to be restricted to ${nodeNames}`, {
      intervalMs: 50,
      seconds: options?.seconds,
    });
  }

  listNodeWrites() {
    return this.fixture.gateway.listWrites().filter((line) => line.includes('/nodes/'));
  }

  countPolicyReads() {
    return this.fixture.apic.requests.filter((line) => line.includes('infraHPortS')).length;
  }
}
