import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse, parseDocument } from 'yaml';
import { BRIDGE_OPTIONS } from '../../src/config/bridge-options.ts';
import { SECTIONS, SYNC_LOGIN } from '../../src/config/keys.ts';
import { createMemoryOrigin } from '../../src/config/load.ts';
import { KUBE_CONFIG, readProvisioning, REGISTRY } from '../../src/config/provisioning.ts';
import { renderManifests } from '../../src/install/render.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';
import { MINIMAL, WITH_OPTIONS } from './files.ts';

const OPTIONS_PREFIX = 'options.';
const PREFIXES = { 'Bridge options': OPTIONS_PREFIX, 'Keys for installing': '' };

/** The full path of each key in the page's tables, with its default if that is a literal value. */
const rows = readFileSync(resolveAssetPath('docs/configuration.md'), 'utf8')
  .split(/^## /m)
  .flatMap((section) => {
    const [heading] = section.split('\n');
    const prefix = PREFIXES[heading] ?? `${heading.replaceAll('`', '')}.`;
    return [...section.matchAll(/^\| (`.*?`) +\| (?:`(.*?)` +\|)?/gm)].flatMap(([, keys, value]) =>
      keys.split(', ').map((key) => ({ path: prefix + key.replaceAll('`', ''), value })),
    );
  });

function renderInput(input: string, options = '') {
  const files = new Map(Object.entries({ input, 'bridge.yaml': options }));
  const provisioning = readProvisioning(createMemoryOrigin('input', files), '1');
  const manifests = renderManifests(provisioning, { image: 'a:1', key: undefined, trust: undefined });
  return { manifests, rules: provisioning.configuration.rules, keyPair: provisioning.keyPair };
}

describe('docs/configuration.md', () => {
  it('has a row for each key, and no other rows', () => {
    const shapes = {
      ...SECTIONS,
      'aci_config.sync_login': SYNC_LOGIN,
      registry: REGISTRY,
      kube_config: KUBE_CONFIG,
      options: BRIDGE_OPTIONS,
    };
    const keys = Object.entries(shapes).flatMap(([name, shape]) => Object.keys(shape).map((key) => `${name}.${key}`));
    assert.deepEqual(rows.map(({ path }) => path).sort(), keys.sort());
  });

  it('documents the actual defaults', () => {
    const defaults = rows.filter(({ value }) => value !== undefined);
    assert.ok(defaults.length > 20);
    const [input, options] = [parseDocument(WITH_OPTIONS), parseDocument('{}')];
    for (const { path, value } of defaults) {
      const parsedValue = parse(value.replace('<apic_username>', 'reader'));
      if (path.startsWith(OPTIONS_PREFIX)) options.set(path.slice(OPTIONS_PREFIX.length), parsedValue);
      else input.setIn(path.split('.'), parsedValue);
    }
    assert.deepEqual(renderInput(String(input), String(options)), renderInput(MINIMAL));
  });
});
