import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { createMemoryOrigin, readSettings } from '../../src/config/load.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { RUN_PARAMETERS, buildTextArbitrary } from '../plan/seed.ts';
import { PASSWORD, WITH_OPTIONS } from '../config/files.ts';

const SAMPLE = readFileSync(resolveAssetPath('samples/input.yaml'), 'utf8');
const KEYS = {
  aci_config: 'apic_hosts apic_tls_cert sync_login',
  vmm_lite_config: `aaep_monitoring_enabled bridge_name replaces_bridge apic_username cno_identifier kubeapi_vlan
    bridge_nad_config_file network_type physical_network_name bridge_resource`,
  daemon: 'poll_schedule subscribe deletion_grace apic_timeout leader_election listen',
  logging: 'controller_log_level',
};
const CONTROLLER_CONF = {
  'apic-hosts': ['apic1'],
  'apic-username': 'u',
  'aci-aaep-monitoring-enabled': true,
  'bridge-name': 'b',
};

const yamlLikeText = buildTextArbitrary(
  ': ',
  '\n',
  '  ',
  '- ',
  '&a ',
  '*a',
  '<<: ',
  '!!binary ',
  '!!set ',
  '? ',
  '---\n',
  ...'[]{}"#|\t',
);
const value = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  buildTextArbitrary('https://', '[::1]', '99999', '1e9', ...'*/-, :mhs0'),
);
const createKeyArbitrary = (words) => fc.constantFrom(...words.split(/\s+/), '__proto__', 'constructor');

const fileArbitraries = {
  'corrupted text': fc
    .tuple(fc.nat(SAMPLE.length), fc.nat(30), yamlLikeText)
    .map(([offset, deleteCount, text]) => [SAMPLE.slice(0, offset) + text + SAMPLE.slice(offset + deleteCount)]),
  'any value of any key': fc.oneof(
    ...Object.entries(KEYS).map(([section, keys]) =>
      fc.tuple(createKeyArbitrary(keys), value).map(([key, value]) => {
        const input = parse(WITH_OPTIONS);
        return [stringify({ ...input, [section]: { ...input[section], [key]: value } })];
      }),
    ),
  ),
  'any bridge options': fc
    .oneof(
      yamlLikeText,
      fc.dictionary(createKeyArbitrary('mtu ipam isGateway ipMasqBackend'), value).map(JSON.stringify),
    )
    .map((options) => [WITH_OPTIONS, options]),
  "any value in Cisco's controller.conf": fc
    .dictionary(
      createKeyArbitrary(`${Object.keys(CONTROLLER_CONF).join(' ')} status-port kubeapi-vlan log-level mtu ipam`),
      value,
      {
        maxKeys: 2,
      },
    )
    .map((values) => [JSON.stringify({ ...CONTROLLER_CONF, ...values })]),
};

describe('a configuration', () => {
  for (const [title, texts] of Object.entries(fileArbitraries)) {
    it(`with ${title} is either parsed or rejected with an error that names the file`, async () => {
      const outcomes = new Set();
      const parseConfiguration = ([input, options = '']) => {
        try {
          const origin = createMemoryOrigin(
            'input.yaml',
            new Map(Object.entries({ 'input.yaml': input, 'bridge.yaml': options })),
          );
          outcomes.add(readSettings(origin, PASSWORD) && 'parsed');
        } catch (error) {
          if (!(error instanceof UsageError)) throw error;
          assert.match(error.message, /(input|bridge)\.yaml/);
          outcomes.add('rejected');
        }
      };
      await fc.assert(fc.property(texts, parseConfiguration), {
        ...RUN_PARAMETERS,
        numRuns: RUN_PARAMETERS.numRuns * 2,
      });
      assert.deepEqual(outcomes, new Set(['parsed', 'rejected']));
    });
  }
});
