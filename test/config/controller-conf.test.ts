import assert from 'node:assert/strict';
import { loadInput, MINIMAL, loadValidationErrors, loadSingleValidationError, WITH_OPTIONS } from './files.ts';

const REQUIRED = {
  flavor: 'openshift-vmm-lite-baremetal',
  'apic-hosts': ['apic1.example.com'],
  'apic-username': 'reader',
  'aci-aaep-monitoring-enabled': true,
  'bridge-name': 'br-vm',
};
const buildConf = (keys: object) => JSON.stringify({ ...REQUIRED, ...keys }, null, '\t');

describe("Cisco's controller.conf", () => {
  it('loads to the same settings as the input that it was rendered from', () => {
    const options = { mtu: 9000, isGateway: true, ipam: { type: 'host-local', subnet: '192.0.2.0/24' } };
    const keys = { 'cno-identifier': 'lab', 'kubeapi-vlan': 4001, 'log-level': 'debug', 'status-port': 9000 };
    const input = `${WITH_OPTIONS}  cno_identifier: lab\n  kubeapi_vlan: 4001\nlogging: {controller_log_level: debug}\ndaemon: {listen: 9000}`;
    assert.deepEqual(
      loadInput(buildConf({ ...keys, ...options })),
      loadInput(input, { 'bridge.yaml': JSON.stringify(options) }),
    );
  });

  it('treats null, an empty string and 0 as unset', () => {
    const unset = {
      aep: null,
      'cno-identifier': '',
      'apic-cert-path': '',
      'kubeapi-vlan': 0,
      mtu: 0,
      ipam: null,
      ipMasqBackend: '',
    };
    assert.deepEqual(loadInput(buildConf(unset)), loadInput(MINIMAL));
  });

  it('disables the endpoints with port 0', () => {
    assert.equal(loadInput(buildConf({ 'status-port': 0 })).daemon.listen, undefined);
  });

  it('reports validation errors with its own keys and lines', () => {
    const text = buildConf({
      'apic-hosts': ['a.example', 'http://b.example'],
      'apic-private-key-path': 'gone.key',
      mtu: 1,
    });
    const locations = loadValidationErrors(text, {}, {}).map((line) => line.split(': ').slice(0, 2).join(' '));
    assert.deepEqual(locations, [
      'input.yaml:5 apic-hosts[1]',
      'input.yaml:10 apic-private-key-path',
      'input.yaml:11 mtu',
    ]);
  });

  it('is rejected for a // comment, which YAML would merge into the next key', () => {
    assert.match(
      loadSingleValidationError(buildConf({ mtu: 9000 }).replace('\t"mtu"', '// jumbo\n"mtu"')),
      /:9: has a comment/,
    );
  });
});
