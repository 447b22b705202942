import { NODE_POLICY, NODE_STATE } from '../../src/catalog/nodes.ts';
import { projectShape } from '../../src/catalog/shape.ts';
import { exportPolicies, type PolicyRequest } from '../../src/commands/export/nmstate/export.ts';
import { readDomains } from '../../src/observe/domains.ts';
import { readPortPolicies } from '../../src/observe/racks/port-policies.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { SiteFixture, createPolicySource } from './site-fixture.ts';

/** The port channel modes of ports 1 to 5 of leaves 101 and 102, on Rack1. Port 9 is on Rack2. */
const PORT_MODES = ['active', 'active', 'off', 'mac-pin', 'single'] as const;

export const BLADE_NEIGHBOR = {
  lldp: { enabled: true, neighbors: [[{ 'system-description': 'blade switch' }, { 'port-id': 'Veth12' }]] },
};

export class NmstateFixture extends SiteFixture {
  readonly existingPolicies: object[] = [];

  constructor() {
    super();
    const leaves = [101, 102];
    for (const [index, mode] of PORT_MODES.entries())
      configureHostPorts(this.fabric, { host: `h${index + 1}`, aaep: 'Rack1', leaves, port: index + 1, mode });
    configureHostPorts(this.fabric, { host: 'h9', aaep: 'Rack2', leaves, port: 9 });
  }

  addPolicy(name: string, desiredState: object, nodeSelector?: object) {
    this.existingPolicies.push({ metadata: { name }, spec: { nodeSelector, desiredState } });
  }

  /** Projects the NMState objects as the command does, so a field that the catalog lacks fails the tests. */
  async exportPolicies(request: Partial<PolicyRequest> = {}) {
    const [source, nodes] = [createPolicySource(this.fabric), [...this.nodes.values()]];
    const { rules, monitor, nads } = this;
    const nodeStates = new Map(
      [...this.nodeStates].map(([name, status]) => [name, projectShape({ status }, NODE_STATE.shape).status]),
    );
    return exportPolicies(
      { aaeps: monitor.aaeps, hasAaepFilter: false, disruptableNodes: [], ...request },
      {
        ...{ rules, monitor, nads, nodes, allNodes: nodes, nodeStates, infraVlans: [3967] },
        existingPolicies: this.existingPolicies.map((policy) => projectShape(policy, NODE_POLICY.shape)),
        portPolicies: await readPortPolicies(source),
        domains: await readDomains(source),
      },
    );
  }
}
