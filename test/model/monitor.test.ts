import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { parse } from 'yaml';
import { MONITORS } from '../../src/cluster/objects/monitor.ts';
import { NAMESPACES } from '../../src/cluster/objects/namespaces.ts';
import { BRIDGE_OPTIONS } from '../../src/config/bridge-options.ts';
import { evaluateAllowRules } from '../../src/model/allow.ts';
import { isPauseValue, parseMonitorSpec } from '../../src/model/monitor.ts';
import { findNodeRule } from '../../src/model/monitor-nodes.ts';
import { OPTION_KEYS, resolveEpgOptions } from '../../src/model/option-rules.ts';
import { createEpgMatcher } from '../../src/model/pattern.ts';
import { BRIDGE } from '../plan/fixture.ts';
import { RUN_PARAMETERS } from '../plan/seed.ts';
import { INVALID_SPECS, VALID_SPECS } from './monitor-specs.ts';

const ROOT = new URL('../../', import.meta.url);
const loadYaml = (path) => parse(readFileSync(new URL(path, ROOT), 'utf8'));
const parseSpecWith = (fields) => parseMonitorSpec({ aaeps: ['A'], ...fields });

describe("the monitor's spec", () => {
  it('has a validation error that names the field, for each spec that the CRD rejects', () => {
    for (const [path, fields] of INVALID_SPECS)
      assert.ok(parseSpecWith(fields).validationErrors.join().includes(path), JSON.stringify(fields));
    for (const fields of VALID_SPECS) assert.deepEqual(parseSpecWith(fields).validationErrors, []);
  });

  it('parses to undefined without a list of AAEPs', () => {
    for (const spec of [undefined, 'x', {}, { aaeps: 'A' }, { aaeps: [1] }])
      assert.equal(parseMonitorSpec(spec), undefined);
  });

  it('reuses its parsed rules while it is unchanged', () => {
    const parseAllow = (allow) => MONITORS.parse({ metadata: {}, spec: { aaeps: [], allow } }).allow;
    assert.equal(parseAllow([]), parseAllow([]));
    assert.notEqual(parseAllow([]), parseAllow([{ epgs: [], namespaces: [] }]));
  });

  it('reports the rule that allows an EPG, and the source of each option', () => {
    const spec = parseMonitorSpec(loadYaml('samples/monitor-teams.yaml').spec);
    assert.deepEqual(evaluateAllowRules(spec, 'Fin/a/b', 'books', { team: 'fin' }), {
      allowed: true,
      rule: 'spec.allow[1]',
    });
    assert.deepEqual(evaluateAllowRules(spec, 'Fin/a/b', 'shop', {}).rules, ['spec.allow[1]']);
    const { sources } = resolveEpgOptions(spec, BRIDGE, 'uni/tn-Prod/ap-storage/epg-nfs');
    assert.deepEqual(sources, { macspoofchk: 'spec.options[0]', mtu: 'spec.options[1]' });
  });

  for (const [operator, values, expectedMatches] of [
    ['In', ['a'], [true, false, false]],
    ['NotIn', ['a'], [false, true, true]],
    ['Exists', [], [true, true, false]],
    ['DoesNotExist', [], [false, false, true]],
  ]) {
    it(`selects by ${operator} as Kubernetes does`, () => {
      const namespaceSelector = { matchExpressions: [{ key: 'constructor', operator, values }] };
      const spec = parseSpecWith({ allow: [{ epgs: ['*/*/*'], namespaceSelector }] });
      const isAllowed = (labels) => evaluateAllowRules(spec, 'T/a/e', 'n', labels).allowed;
      assert.deepEqual([{ constructor: 'a' }, { constructor: 'b' }, {}].map(isAllowed), expectedMatches);
    });
  }

  it('accepts the same options as the configuration', () => {
    assert.deepEqual(Object.keys(BRIDGE_OPTIONS).sort(), OPTION_KEYS.toSorted());
  });

  it('assigns a node the AAEP of the first matching rule, and marks all rules unreadable if one is invalid', () => {
    const nodes = [
      { aaep: 'Rack1', nodeSelector: { matchLabels: { rack: 'one' } } },
      { aaep: 'Rack2', nodeSelector: { matchExpressions: [{ key: 'rack', operator: 'Exists' }] } },
    ];
    const findAaep = (labels) => findNodeRule(parseSpecWith({ nodes }).nodes, labels)?.aaep;
    assert.deepEqual([{ rack: 'one' }, { rack: 'two' }, {}].map(findAaep), ['Rack1', 'Rack2', undefined]);
    assert.equal(parseSpecWith({ nodes: [...nodes, { aaep: 'Rack3' }] }).nodes, 'unreadable');
  });

  it('treats null as absent, as the API server does, except in a label value', () => {
    const spec = parseSpecWith({ naming: null, options: [{ epgs: ['*/*/*'], set: { mtu: 9000, ipam: null } }] });
    assert.deepEqual([spec.validationErrors, spec.naming, spec.options.rules[0].set], [[], undefined, { mtu: 9000 }]);
    const allow = [{ epgs: ['*/*/*'], namespaceSelector: { matchLabels: { team: null } } }];
    assert.equal(parseSpecWith({ allow }).allow, 'unreadable');
  });

  it("is valid in each sample, and each sample has the CRD's annotations that protect it from an uninstall", () => {
    const samples = readdirSync(new URL('samples', ROOT)).filter((name) => name.startsWith('monitor'));
    assert.ok(samples.length > 1);
    for (const { metadata, spec } of samples.map((name) => loadYaml(`samples/${name}`))) {
      assert.deepEqual(parseMonitorSpec(spec).validationErrors, []);
      assert.deepEqual(metadata.annotations, loadYaml('manifests/crd.yaml').metadata.annotations);
    }
  });
});

describe('a pattern', () => {
  it('matches like a regular expression in which only * is special', async () => {
    const createPartsArbitrary = (...units) =>
      fc.array(fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 3 }), {
        minLength: 3,
        maxLength: 3,
      });
    const createLabelArbitrary = (...units) => createPartsArbitrary(...units).map((names) => names.join('/'));
    const outcomes = new Set();
    const assertMatchesRegExp = (patterns, epg) => {
      const source = patterns.map((pattern) => pattern.replaceAll('.', '\\.').replaceAll('*', '[^/]*')).join('|');
      const isMatch = new RegExp(`^(${source})$`).test(epg);
      outcomes.add(isMatch);
      assert.equal(createEpgMatcher(patterns)(epg), isMatch);
    };
    const patterns = fc.array(createLabelArbitrary('*', '*', '*', 'a', 'A', '.'), { minLength: 1 });
    await fc.assert(fc.property(patterns, createLabelArbitrary('a', 'A', '.'), assertMatchesRegExp), {
      ...RUN_PARAMETERS,
      numRuns: 5 * RUN_PARAMETERS.numRuns,
    });
    assert.equal(outcomes.size, 2);
  });
});

describe('the paused annotation', () => {
  it('is true for any value except an explicit negative', () => {
    for (const value of ['true', 'yes', '1', 'APIC upgrade']) assert.ok(isPauseValue(value));
    for (const value of [undefined, '', ' False ', 'NO', 'off', '0']) assert.ok(!isPauseValue(value));
  });
});

describe('a watched namespace', () => {
  it('compares as changed when its labels change', () => {
    const parseLabelledNamespace = (team) => NAMESPACES.parse({ metadata: { labels: { team } } });
    assert.ok(
      NAMESPACES.isEquivalent(parseLabelledNamespace('a'), parseLabelledNamespace('a')) &&
        !NAMESPACES.isEquivalent(parseLabelledNamespace('a'), parseLabelledNamespace('b')),
    );
  });
});
