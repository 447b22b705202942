const epgs = ['Prod/*/*'];
const buildAllowSpec = (rule) => ({ allow: [{ epgs, ...rule }] });
const buildSelectorSpec = (namespaceSelector) => buildAllowSpec({ namespaceSelector });
const buildExpressionSpec = (requirement) => buildSelectorSpec({ matchExpressions: [{ key: 'team', ...requirement }] });
const buildOptionsSpec = (set) => ({ options: [{ epgs, set }] });

/** Pairs of the field path that the error must name, and spec fields that both the CRD and the parser must reject. */
export const INVALID_SPECS: [string, object][] = [
  ['spec.allow', { allow: 'all' }],
  ['spec.allow[0]', { allow: ['Prod/*/*'] }],
  ['spec.allow[0]', buildAllowSpec({})],
  ['spec.allow[0]', buildAllowSpec({ namespace: ['shop'] })],
  ['spec.allow[0].epgs', { allow: [{ namespaces: ['shop'] }] }],
  ...['Prod/*', '*', 'Prod//web', 'Prod/a/b/c', 'Prod/shop/web ', 'Prod/shop/we?', 'Prod/shop/web\n', '', 7].map(
    (pattern): [string, object] => ['spec.allow[0].epgs[0]', buildAllowSpec({ epgs: [pattern], namespaces: ['shop'] })],
  ),
  ['spec.allow[0].namespaces', buildAllowSpec({ namespaces: 'shop' })],
  ...['Shop', 'a/b', 'shop, lab', ''].map((pattern): [string, object] => [
    'spec.allow[0].namespaces[0]',
    buildAllowSpec({ namespaces: [pattern] }),
  ]),
  ['spec.allow[0].namespaceSelector', buildSelectorSpec('team=fin')],
  ['spec.allow[0].namespaceSelector', buildSelectorSpec({ team: 'fin' })],
  ['spec.allow[0].namespaceSelector', buildSelectorSpec({ matchLabels: { team: 'fin' }, matchExpression: [] })],
  ['spec.allow[0].namespaceSelector.matchLabels', buildSelectorSpec({ matchLabels: { 'my team': 'fin' } })],
  ['spec.allow[0].namespaceSelector.matchLabels.team', buildSelectorSpec({ matchLabels: { team: 'fin*' } })],
  ['spec.allow[0].namespaceSelector.matchLabels.team', buildSelectorSpec({ matchLabels: { team: true } })],
  ['matchExpressions[0].operator', buildExpressionSpec({ operator: 'Equals', values: ['fin'] })],
  ['matchExpressions[0]', buildExpressionSpec({ operator: 'NotIn' })],
  ['matchExpressions[0]', buildExpressionSpec({ operator: 'In', values: [] })],
  ['matchExpressions[0]', buildExpressionSpec({ operator: 'Exists', values: ['fin'] })],
  ['matchExpressions[0].key', buildExpressionSpec({ key: '-team', operator: 'Exists' })],
  ['spec.options', { options: { mtu: 9000 } }],
  ['spec.options[0].set', { options: [{ epgs }] }],
  ['spec.options[0].epgs[0]', { options: [{ epgs: ['storage'], set: { mtu: 9000 } }] }],
  ...[575, 9217, 1500.5, '9000'].map((mtu): [string, object] => ['spec.options[0].set.mtu', buildOptionsSpec({ mtu })]),
  ['spec.options[0].set', buildOptionsSpec({ vlan: 5 })],
  ['spec.options[0].set.macspoofchk', buildOptionsSpec({ macspoofchk: 'yes' })],
  ['spec.options[0].set.ipMasqBackend', buildOptionsSpec({ ipMasqBackend: 'ebpf' })],
  ['spec.options[0].set.ipam', buildOptionsSpec({ ipam: 'dhcp' })],
  ['spec.options[0].set.ipam.type', buildOptionsSpec({ ipam: { type: 'magic' } })],
  ['spec.options[0].set.ipam', buildOptionsSpec({ ipam: { type: 'host-local' } })],
  ['spec.options[0].set.ipam.subnet', buildOptionsSpec({ ipam: { type: 'host-local', subnet: '10.0.0.300/24' } })],
  ['spec.options[0].set', buildOptionsSpec({})],
  ['spec.naming', { naming: 'Readable' }],
  ['spec.nodes', { nodes: { Rack1: {} } }],
  ['spec.nodes[0].aaep', { nodes: [{ nodeSelector: {} }] }],
  ['spec.nodes[0].aaep', { nodes: [{ aaep: 'Rack 1', nodeSelector: {} }] }],
  ['spec.nodes[0].nodeSelector', { nodes: [{ aaep: 'Rack1' }] }],
  ['spec.nodes[0].nodeSelector', { nodes: [{ aaep: 'Rack1', nodeSelector: { rack: 'one' } }] }],
];

export const VALID_SPECS: object[] = [
  {},
  { allow: [], options: [], naming: 'hashed' },
  buildAllowSpec({ epgs: ['common/a.b:c_d/*-dmz'], namespaces: ['*', 'shop-*'] }),
  buildSelectorSpec({}),
  buildSelectorSpec({
    matchLabels: { 'kubernetes.io/metadata.name': 'shop', empty: '' },
    matchExpressions: [
      { key: 'team', operator: 'NotIn', values: ['fin'] },
      { key: 'lab', operator: 'DoesNotExist' },
    ],
  }),
  buildOptionsSpec({ ipam: {} }),
  buildOptionsSpec({ mtu: 9216, ipam: { type: 'host-local', subnet: '2001:db8::/64', routes: [{ dst: '::/0' }] } }),
  buildOptionsSpec({ ipam: { type: 'whereabouts', range: '192.0.2.0/24' }, disableContainerInterface: false }),
  { naming: 'readable' },
  { nodes: [{ aaep: 'Rack1', nodeSelector: { matchLabels: { 'topology.kubernetes.io/zone': 'rack1' } } }] },
];
