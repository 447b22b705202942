import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { BRIDGE_OPTIONS } from '../../src/config/bridge-options.ts';
import { SECTIONS, SYNC_LOGIN } from '../../src/config/keys.ts';
import { createMemoryOrigin, readSettings } from '../../src/config/load.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { UsageError } from '../../src/runtime/errors.ts';
import { loadInput, loadSingleValidationError, PASSWORD } from './files.ts';

const readSample = (name: string) => readFileSync(resolveAssetPath(`samples/${name}`), 'utf8');
const enableKeys = (text: string, keys: string) => text.replace(new RegExp(`# (?=(${keys}): )`, 'g'), '');

const INPUT = `# Café\n${enableKeys(readSample('input.yaml'), 'kubeapi_vlan|bridge_nad_config_file')}`;
const OPTIONS = readSample('bridge-options.yaml');
const KEYS = [...Object.values(SECTIONS), SYNC_LOGIN, BRIDGE_OPTIONS].flatMap((shape) => Object.keys(shape));

describe('the samples', () => {
  it('load as a bridge with its options, and as a localnet', () => {
    const { rules } = loadInput(INPUT, { 'bridge-options.yaml': OPTIONS });
    assert.deepEqual([rules.kubeapiVlan, rules.network.options.macspoofchk], [4001, true]);
    assert.equal(loadInput(readSample('input-localnet.yaml')).rules.network.type, 'localnet');
  });

  it('show the actual defaults in their comments', () => {
    const keys =
      'cno_identifier|bridge_resource|controller_log_level|poll_schedule|subscribe|deletion_grace|removal_delay|deletion|check_schedule|apic_timeout|insecure_skip_tls_verify|leader_election|listen';
    const enabled = enableKeys(readSample('input.yaml'), keys);
    assert.equal(readSample('input.yaml').length - enabled.length, 2 * keys.split('|').length);
    assert.deepEqual(loadInput(enabled), loadInput(readSample('input.yaml')));
  });

  it('name every key', () => {
    const samples = readSample('input.yaml') + readSample('input-localnet.yaml') + OPTIONS;
    assert.deepEqual(
      KEYS.filter((key) => !samples.includes(key)),
      [],
    );
  });
});

describe('the sample input and bridge options', () => {
  const loadUnmodified = () => loadInput(INPUT, { 'bridge-options.yaml': OPTIONS });
  const variants: Record<string, (text: string) => string | Buffer> = {
    'with a BOM': (text) => `\ufeff${text}`,
    'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
    'with CR': (text) => text.replaceAll('\n', '\r'),
    'as Latin-1': (text) => Buffer.from(text, 'latin1'),
    'as UTF-16, as PowerShell redirects': (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'as big-endian UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    'with quoted values': (text) => text.replace(/: (\d+|true|false)$/gm, ': "$1"'),
    'with Yes and off': (text) => text.replaceAll(': true', ': Yes').replaceAll(': false', ': off'),
    'with trailing whitespace and document markers': (text) => `---\n${text.replaceAll('\n', ' \t\n')}...\n`,
  };
  for (const [variantName, transform] of Object.entries(variants)) {
    it(`load to the same settings ${variantName}`, () =>
      assert.deepEqual(loadInput(transform(INPUT), { 'bridge-options.yaml': transform(OPTIONS) }), loadUnmodified()));
  }

  it('are rejected, with a remediation, in an encoding that they do not declare', () => {
    const loadError = (bytes) => loadSingleValidationError(bytes, { 'bridge-options.yaml': OPTIONS });
    assert.match(loadError(Buffer.from(INPUT, 'utf16le')), /^input.yaml:1: .*save it as UTF-8/);
    assert.match(loadError(Buffer.from(`${INPUT}\u00a0daemon:\n`, 'latin1')), /not UTF-8; save the file as UTF-8/);
  });

  const line = INPUT.split('\n').indexOf('  kubeapi_vlan: 4001') + 1;
  for (const [lineText, cause] of [
    ['\tkubeapi_vlan: 4001', 'is indented with a tab'],
    ['\u00a0\u00a0kubeapi_vlan: 4001', 'has a no-break or invisible space'],
    ['  kubeapi_vlan:\u00a04001', 'has a no-break or invisible space'],
    ['  kubeapi_vlan: “4001”', 'has typographic quotes'],
    ['  “kubeapi_vlan”: 4001', 'has typographic quotes'],
    ['```', 'is a Markdown fence'],
  ]) {
    it(`are rejected, with line and cause, for ${JSON.stringify(lineText)}`, () => {
      const errorLine = loadSingleValidationError(INPUT.replace('  kubeapi_vlan: 4001', lineText), {
        'bridge-options.yaml': OPTIONS,
      });
      assert.match(errorLine, new RegExp(`^input.yaml:${line}: .*${cause}`));
    });
  }

  it('yield settings or a UsageError after any corruption', async () => {
    const fragment = fc.oneof(
      fc.string(),
      fc.json(),
      fc.constantFrom('*a', '&a ', '<<: ', '!!set ', '!!binary ', '? ', '__proto__'),
    );
    const entry = fc.tuple(fc.constantFrom('\n', '\n  '), fc.constantFrom(...KEYS, ...Object.keys(SECTIONS)), fragment);
    const insertion = fc.oneof(
      fragment,
      entry.map(([indent, key, value]) => `${indent}${key}: ${value}\n`),
    );
    const createCorruptionArbitrary = (text: string) =>
      fc
        .array(fc.tuple(fc.nat(text.length), fc.nat(8), insertion), { maxLength: 3 })
        .map((edits) =>
          edits.reduce(
            (result, [offset, deleteCount, inserted]) =>
              result.slice(0, offset) + inserted + result.slice(offset + deleteCount),
            text,
          ),
        );
    const stripComments = (text: string) => text.replace(/^ *#.*\n/gm, '');
    await fc.assert(
      fc.property(
        createCorruptionArbitrary(stripComments(INPUT)),
        createCorruptionArbitrary(stripComments(OPTIONS)),
        (input, options) => {
          const files = new Map(Object.entries({ input, 'bridge-options.yaml': options }));
          try {
            return readSettings(createMemoryOrigin('input', files), PASSWORD).apic.hosts.length > 0;
          } catch (error) {
            if (error instanceof UsageError) return true;
            throw error;
          }
        },
      ),
      { seed: 1, numRuns: 1500 },
    );
  });
});
