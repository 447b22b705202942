import assert from 'node:assert/strict';
import {
  loadInput,
  LOCALNET,
  MINIMAL,
  loadValidationErrors,
  loadSingleValidationError,
  WITH_OPTIONS,
} from './files.ts';

const loadOptions = (text: string) => loadInput(WITH_OPTIONS, { 'bridge.yaml': text }).rules.network.options;
const DHCP = 'ipam: {type: dhcp}\n';

describe('the bridge options', () => {
  for (const text of ['', '# only a comment\n', '---\n', 'ipam: {}\nmtu:\n']) {
    it(`are the defaults for ${JSON.stringify(text)}`, () => {
      assert.deepEqual(loadOptions(text), { mtu: 1500, disableContainerInterface: true, preserveDefaultVlan: false });
    });
  }

  it('enable the pod interface when they set ipam, whose values keep their types', () => {
    assert.deepEqual(
      loadOptions('mtu: "9000"\nipam:\n  type: whereabouts\n  range: 192.0.2.0/24\n  a: no\n  b: 5\n  c: "5"'),
      {
        mtu: 9000,
        preserveDefaultVlan: false,
        ipam: { type: 'whereabouts', range: '192.0.2.0/24', a: false, b: 5, c: '5' },
      },
    );
  });

  for (const [text, expected] of [
    [`${DHCP}disableContainerInterface: true`, /:1: ipam: ipam cannot be combined with disableContainerInterface/],
    ['enabledad: true\ndisableContainerInterface: true', /:1: enabledad: enabledad cannot be combined/],
    ['promiscMode: on\nhairpinMode: on', /:2: hairpinMode: hairpinMode cannot be combined with promiscMode/],
    ['ipMasq: true', /ipMasq needs ipam/],
    [`${DHCP}isDefaultGateway: true`, /isDefaultGateway needs isGateway/],
    [`${DHCP}forceAddress: true`, /forceAddress needs isGateway/],
    ['ipMasqBackend: nftables', /ipMasqBackend needs ipMasq/],
    ['mtu: 575', /mtu: must be an integer from 576 to 9216/],
    ['vlan: 5', /vlan: is not a known key; the keys are isGateway/],
    ['isGateway: true\nipam:\n  type: hostlocal', /:3: ipam.type: must be one of dhcp, host-local/],
    ['ipam: {type: host-local}', /host-local needs subnet or ranges/],
    ['ipam: {type: host-local, subnet: 192.0.2.0/33}', /ipam.subnet: must be a subnet/],
    ['ipam: dhcp', /ipam: must be a mapping of indented keys/],
    ['mtu:9000', /with a space after the colon/],
  ] as const) {
    it(`are rejected for ${JSON.stringify(text)}`, () => {
      assert.match(loadSingleValidationError(WITH_OPTIONS, { 'bridge.yaml': text }), expected);
    });
  }

  it("reject isGateway if the bridge's VLAN interface name would be too long", () => {
    const files = { 'bridge.yaml': `${DHCP}isGateway: true` };
    assert.equal(loadInput(WITH_OPTIONS.replace('br-vm', 'b'.repeat(10)), files).rules.network.options.isGateway, true);
    assert.match(
      loadSingleValidationError(WITH_OPTIONS.replace('br-vm', 'b'.repeat(11)), files),
      /at most 10 characters/,
    );
  });
});

describe('the network type', () => {
  it('is a bridge, with optional replaces_bridge and bridge_resource', () => {
    const { options, ...network } = loadInput(`${MINIMAL}  replaces_bridge: br-old\n  bridge_resource: yes`).rules
      .network;
    assert.deepEqual(network, { type: 'bridge', bridge: 'br-vm', replacesBridge: 'br-old', bridgeResource: true });
  });

  it('is a localnet with only an MTU', () => {
    const network = { type: 'localnet', physicalNetwork: 'aci', options: { mtu: 1500 } };
    assert.deepEqual(loadInput(LOCALNET).rules.network, network);
    const tuned = loadInput(`${LOCALNET}  bridge_nad_config_file: b.yaml`, { 'b.yaml': 'mtu: 9000' });
    assert.deepEqual(tuned.rules.network.options, { mtu: 9000 });
  });

  it('rejects every bridge setting on a localnet', () => {
    const input = `${LOCALNET}  bridge_name: a\n  replaces_bridge: b\n  bridge_resource: no\n  bridge_nad_config_file: b.yaml`;
    const keys = loadValidationErrors(input, { 'b.yaml': 'macspoofchk: true' }).map(
      (line) => /(\w+): does not apply/.exec(line)?.[1],
    );
    assert.deepEqual(keys, ['bridge_name', 'replaces_bridge', 'bridge_resource', 'macspoofchk']);
  });

  for (const [title, input, expected] of [
    ['a bridge name of 16 characters', MINIMAL.replace('br-vm', 'b'.repeat(16)), /at most 15/],
    ['a bridge that replaces itself', `${MINIMAL}  replaces_bridge: br-vm`, /must name the previous bridge/],
    ['a physical network on a bridge', `${MINIMAL}  physical_network_name: aci`, /needs network_type: localnet/],
    [
      'a localnet without a physical network',
      LOCALNET.replace(/.*physical.*/, ''),
      /physical_network_name: is required/,
    ],
    ['a misspelled type', LOCALNET.replace('localnet', 'locanet'), /must be one of bridge, localnet/],
  ] as const) {
    it(`is rejected for ${title}`, () => assert.match(loadSingleValidationError(input), expected));
  }
});
