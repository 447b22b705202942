// Generates histories. The step `check` evaluates the invariants while the faults last, and `settle` after they end.
import * as fc from 'fast-check';
import { NODE_KINDS, RACKS } from './history-site.ts';
import { EPGS, FOREIGN_EPG, NETWORK_SETTINGS } from './history.ts';

const [rack, epg] = [fc.constantFrom(...RACKS), fc.constantFrom(...EPGS, FOREIGN_EPG)];
const vlan = fc.integer({ min: 101, max: 104 });
const index = fc.nat(20);
const nodeKind = fc.constantFrom('lldp', ...NODE_KINDS);
const defineStep = (weight, name, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...args) });

const stepArbitrary = fc.oneof(
  defineStep(10, 'attach', rack, epg, vlan),
  defineStep(5, 'detach', rack, epg),
  defineStep(2, 'editBinding', rack, epg),
  defineStep(2, 'addStaticPath', rack, epg, vlan),
  defineStep(1, 'addL3Out', rack, vlan),
  defineStep(2, 'removePaths', rack),
  defineStep(5, 'moveVlan', index, fc.constantFrom('attach', 'addStaticPath'), fc.option(rack, { freq: 2 }), epg),
  defineStep(4, 'annotate', epg, fc.constantFrom('own', 'own', 'own, lab', 'shop', undefined)),
  defineStep(1, 'deleteEpg', epg),
  defineStep(1, 'deleteRack', rack),
  defineStep(3, 'setMonitoredAaeps', fc.shuffledSubarray(RACKS, { minLength: 1 })),
  defineStep(1, 'addNode', rack, nodeKind),
  defineStep(3, 'moveNode', index, rack),
  defineStep(1, 'zeroResources', index),
  defineStep(4, 'rejectNodeWrites', index, fc.constantFrom(403, 500, 'hang')),
  defineStep(4, 'addPod', index),
  defineStep(2, 'deletePod', index),
  defineStep(1, 'removeFences'),
  defineStep(3, 'restart'),
  defineStep(
    6,
    'disturbRead',
    fc.constantFrom('annotations', 'isolation', 'policies', 'nodes', 'nodeStates', 'pods'),
    fc.constantFrom('fail', 'hang'),
  ),
  defineStep(
    2,
    'disturbRead',
    fc.constantFrom(...RACKS, 'paths', 'faults', 'everything'),
    fc.constantFrom('fail', 'slow'),
  ),
  defineStep(1, 'dropEvents'),
  defineStep(14, 'check'),
  defineStep(4, 'settle'),
);

/** Each step is paired with the milliseconds to advance the clock after it. */
export const historyArbitrary = fc.record({
  naming: fc.constantFrom('hashed', 'readable'),
  kind: fc.constantFrom(...Object.keys(NETWORK_SETTINGS)),
  raisesFaults: fc.boolean(),
  canListNodes: fc.nat(7).map((value) => value < 7),
  nodes: fc.array(fc.tuple(rack, nodeKind), { maxLength: 6, size: 'max' }),
  bindings: fc.array(fc.tuple(rack, epg, vlan), { minLength: 3, maxLength: 8, size: 'max' }),
  steps: fc.array(fc.tuple(stepArbitrary, fc.constantFrom(1, 50, 2000, 7000)), { maxLength: 40, size: 'max' }),
});
