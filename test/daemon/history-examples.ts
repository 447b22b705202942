// Fixed histories, one for each rule of isolation, because a short random run does not always reach each.
import { NODE_KINDS } from './history-site.ts';
import { EPGS, FOREIGN_EPG } from './history.ts';

const [WEB, DB, LEDGER, RIG] = EPGS;
const KNOWN_NODES = [
  ['Rack1', 'lldp'],
  ['Rack2', 'lldp'],
  ['Rack2', 'rule'],
];
const ONE_BINDING = [['Rack1', WEB, 101]];
const CONTESTED_BINDINGS = [
  ['Rack1', WEB, 101],
  ['Rack2', LEDGER, 101],
];

/** The invariants are checked before the first of `steps` and after each. `expectedCases` must occur on the way. */
const defineExample = (bindings, steps, overrides = {}) => ({
  nodes: KNOWN_NODES,
  bindings,
  steps: [
    [['check'], 0],
    ...steps.flatMap((step) => [
      [step, 50],
      [['check'], 0],
    ]),
  ],
  ...overrides,
});

export const EXAMPLES = {
  'a binding is added after an unannotated one with its VLAN': defineExample(
    [['Rack1', FOREIGN_EPG, 101]],
    [['attach', 'Rack1', RIG, 101]],
    { expectedCases: ['fence'] },
  ),
  'the kubelets reset the resources': defineExample(CONTESTED_BINDINGS, [
    ['zeroResources', 0],
    ['zeroResources', 2],
  ]),
  'an unused NAD gets a new VLAN, and then a contested one': defineExample(
    [...ONE_BINDING, ['Rack2', LEDGER, 103]],
    [
      ['attach', 'Rack1', WEB, 102],
      ['attach', 'Rack1', WEB, 103],
    ],
  ),
  'a NAD is rebound, and another is fenced until a binding on the other rack is removed': defineExample(
    [
      ['Rack1', WEB, 101],
      ['Rack2', WEB, 101],
      ['Rack1', LEDGER, 102],
      ['Rack2', RIG, 102],
    ],
    [['addPodToEachNad'], ['detach', 'Rack1', WEB], ['detach', 'Rack1', LEDGER], ['detach', 'Rack2', RIG]],
    { expectedCases: ['AaepChanged', 'Fenced', 'FenceLifted'] },
  ),
  'a NAD in use loses VLAN precedence on its rack, and a third EPG gets its VLAN on the other': defineExample(
    [
      ['Rack1', WEB, 101],
      ['Rack1', RIG, 102],
      ['Rack2', WEB, 102],
    ],
    [['addPodToEachNad'], ['attach', 'Rack1', WEB, 102], ['detach', 'Rack2', WEB], ['attach', 'Rack2', LEDGER, 102]],
  ),
  'a VLAN goes to an unannotated EPG, a static path and an L3Out': defineExample(ONE_BINDING, [
    ['attach', 'Rack2', FOREIGN_EPG, 101],
    ['detach', 'Rack2', FOREIGN_EPG],
    ['moveVlan', 0, 'addStaticPath', 'Rack1', LEDGER],
    ['removePaths', 'Rack1'],
    ['addL3Out', 'Rack1', 101],
  ]),
  'a leaf reports that an older static path has the VLAN': defineExample(
    [
      ['Rack1', DB, 102],
      ['Rack2', WEB, 101],
    ],
    [
      ['addStaticPath', 'Rack1', FOREIGN_EPG, 101],
      ['attach', 'Rack1', WEB, 101],
      ['removePaths', 'Rack1'],
    ],
    { raisesFaults: true },
  ),
  'a leaf reports a fault on the binding with the oldest modTs': defineExample(
    [
      ['Rack1', FOREIGN_EPG, 101],
      ['Rack1', WEB, 101],
    ],
    [['editBinding', 'Rack1', FOREIGN_EPG]],
    { raisesFaults: true },
  ),
  'a later binding claims the VLAN of a working NAD': defineExample(ONE_BINDING, [
    ['attach', 'Rack1', FOREIGN_EPG, 101],
    ['editBinding', 'Rack1', WEB],
    ['restart'],
  ]),
  'nodes of unknown AAEP join while a VLAN is contested': defineExample(
    CONTESTED_BINDINGS,
    [
      ['addNode', 'Rack2', 'silent'],
      ['addNode', 'Rack1', 'two-racks'],
    ],
    { expectedCases: NODE_KINDS.map((kind) => `excluded ${kind} node`) },
  ),
  'a rack leaves the monitor': defineExample(CONTESTED_BINDINGS, [
    ['setMonitoredAaeps', ['Rack1']],
    ['disturbRead', 'policies', 'fail'],
    ['restart'],
  ]),
  'a node rejects writes from the start, and another VLAN becomes contested': defineExample(ONE_BINDING, [
    ['rejectNodeWrites', 2, 403],
    ['attach', 'Rack2', LEDGER, 101],
    ['attach', 'Rack2', RIG, 102],
    ['attach', 'Rack1', DB, 102],
  ]),
  'a node that rejects writes moves to another rack': defineExample(CONTESTED_BINDINGS, [
    ['rejectNodeWrites', 0, 500],
    ['moveNode', 0, 'Rack2'],
    ['restart'],
    ['rejectNodeWrites', 2, 'hang'],
    ['moveNode', 2, 'Rack1'],
  ]),
  'a VLAN is reassigned while the annotations hang': defineExample(
    ONE_BINDING,
    [
      ['disturbRead', 'annotations', 'hang'],
      ['attach', 'Rack1', WEB, 102],
      ['attach', 'Rack1', LEDGER, 101],
      ['restart'],
      ['attach', 'Rack2', RIG, 102],
    ],
    { expectedCases: ['fence under faults'] },
  ),
  ...Object.fromEntries(
    [
      ['nodes', 'fail'],
      ['nodes', 'hang'],
      ['nodeStates', 'hang'],
    ].map(([read, mode]) => [
      `a NAD without placement becomes contested while the reads of ${read} ${mode}`,
      {
        nodes: KNOWN_NODES,
        bindings: [...ONE_BINDING, ['Rack2', WEB, 101]],
        steps: [
          ['check'],
          ['disturbRead', read, mode],
          ['restart'],
          ['detach', 'Rack2', WEB],
          ['attach', 'Rack2', LEDGER, 101],
        ].map((step) => [step, 50]),
      },
    ]),
  ),
  "a successor takes the VLAN, and then another tenant that publishes to the NAD's namespace": defineExample(
    ONE_BINDING,
    [
      ['moveVlan', 0, 'attach', 'Rack1', DB],
      ['annotate', DB, 'lab'],
      ['detach', 'Rack1', DB],
      ['annotate', LEDGER, 'shop'],
      ['attach', 'Rack1', LEDGER, 101],
    ],
  ),
};
