import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { readMonitorFile } from '../../src/commands/plan/monitor-file.ts';

const MONITOR = `apiVersion: aci.attachmentmonitor/v1
kind: AaepMonitor
metadata:
  name: aaepmonitor
spec:
  aaeps: [Rack1]
  naming: readable
`;
const buildMonitorWithOption = (option) => `${MONITOR}  options: [{ epgs: [a/b/c], set: { ${option} } }]\n`;

describe('the file of plan --monitor', () => {
  let directory;
  before(() => (directory = mkdtempSync(join(tmpdir(), 'monitor-'))));
  after(() => rmSync(directory, { recursive: true }));

  function parseMonitorText(text) {
    writeFileSync(join(directory, 'monitor.yaml'), text);
    return readMonitorFile(join(directory, 'monitor.yaml'));
  }

  it('accepts a BOM with CRLF, other objects in the file, and a JSON List', async () => {
    for (const text of [
      `\ufeff${MONITOR.replaceAll('\n', '\r\n')}`,
      `kind: Namespace\n---\n${MONITOR}---\n`,
      `kind: ConfigMap\ndata: { note: “pasted”\u00a0text }\n---\n${MONITOR}`,
      JSON.stringify({ kind: 'List', items: [parse(MONITOR)] }),
    ]) {
      assert.deepEqual(await parseMonitorText(text), {
        spec: { aaeps: ['Rack1'], naming: 'readable', validationErrors: [] },
        paused: false,
      });
    }
  });

  for (const [title, text, message] of [
    ['is empty', '', /contains no object with "kind: AaepMonitor"/],
    ['misspells the kind', MONITOR.replace('AaepMonitor', 'AAEPMonitor'), /, only "AAEPMonitor"/],
    ['has two monitors', `${MONITOR}---\n${MONITOR}`, /contains 2 AaepMonitors/],
    ['repeats a key', `${MONITOR}  aaeps: []\n`, /line 8: is not valid YAML/],
    ['has another name', MONITOR.replace('name: aaepmonitor', 'name: mine'), /metadata.name must be aaepmonitor/],
    ['has no list of AAEPs', MONITOR.replace('[Rack1]', 'Rack1'), /spec.aaeps must be a list/],
    ['has allow outside the spec', `${MONITOR}allow: []\n`, /allow is unknown; does it belong under spec/],
    ['has a misspelled key', `${MONITOR}  alow: []\n`, /unknown key "alow"/],
    ['has an invalid pattern', `${MONITOR}  allow: [{ epgs: [Prod], namespaces: [a] }]\n`, /spec.allow\[0\].epgs\[0\]/],
    ['is in a code fence', `\`\`\`yaml\n${MONITOR}\`\`\`\n`, /line 1: is a Markdown fence/],
    ['is indented with a no-break space', MONITOR.replace('  naming', '\u00a0 naming'), /line 7: has a no-break/],
    [
      'has a no-break space in an AAEP name',
      MONITOR.replace('[Rack1]', '[Rack1,\u00a0Rack2]'),
      /line 6: has a no-break/,
    ],
    ['has typographic quotes', MONITOR.replace('Rack1', '“Rack1”'), /line 6: has typographic quotes/],
    ['is indented with a tab', MONITOR.replace('  naming', '\tnaming'), /line 7: is indented with a tab/],
    [
      'has a value that starts with an unquoted *',
      `${MONITOR}  allow:\n    - epgs: [*/*/*]\n`,
      /line 9: a value that starts with \* needs quotes/,
    ],
    [
      'has a quoted number',
      buildMonitorWithOption('mtu: "9000"'),
      /set.mtu must be .* not the string "9000"; remove the quotes/,
    ],
    [
      'has a quoted boolean',
      buildMonitorWithOption('macspoofchk: "true"'),
      /set.macspoofchk must be .*; remove the quotes/,
    ],
    [
      'has an unquoted number as a name',
      MONITOR.replace('Rack1', '101'),
      /aaeps\[0\] .* the number 101; put it in quotes/,
    ],
    ['is UTF-16 without a BOM', Buffer.from(MONITOR, 'utf16le'), /save it as UTF-8/],
  ]) {
    it(`is rejected if it ${title}`, () => assert.rejects(parseMonitorText(text), { exitCode: 2, message }));
  }

  it('is rejected if it does not exist', () =>
    assert.rejects(readMonitorFile(join(directory, 'none')), { exitCode: 2, message: /none: does not exist/ }));
});
