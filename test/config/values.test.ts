import assert from 'node:assert/strict';
import { loadInput, MINIMAL, loadSingleValidationError } from './files.ts';

/** Defines a test for each of `cases`: a text with its expected value, or with a RegExp for its validation error. */
function describeKeyCases(name: string, buildInput: (text: string) => string, getValue, cases: [string, unknown][]) {
  describe(name, () => {
    for (const [text, expected] of cases) {
      if (expected instanceof RegExp)
        it(`rejects ${text}`, () => assert.match(loadSingleValidationError(buildInput(text)), expected));
      else it(`parses ${text}`, () => assert.deepEqual(getValue(loadInput(buildInput(text))), expected));
    }
  });
}

const createDaemonInputBuilder = (key: string) => (text: string) => `${MINIMAL}daemon:\n  ${key}: ${text}\n`;
const createVmmInputBuilder = (key: string) => (text: string) => `${MINIMAL}  ${key}: ${text}\n`;

describeKeyCases(
  'apic_hosts',
  (text) => MINIMAL.replace('[apic1.example.com]', text),
  ({ apic }) => apic.hosts,
  [
    ['192.0.2.1', ['https://192.0.2.1']],
    ['a.example, b.example:8443', ['https://a.example', 'https://b.example:8443']],
    ['["HTTPS://A.example:443/", a.example]', ['https://a.example']],
    ['["2001:db8::1", "[2001:db8::2]:8443"]', ['https://[2001:db8::1]', 'https://[2001:db8::2]:8443']],
    ['[a.example, http://b.example]', /apic_hosts\[1\]: plain http:/],
    ['https://admin:hunter2@a.example', /^(?!.*hunter2).*must not contain a username or password/],
    ['https://a.example/api', /must be a host/],
    ['ftp://a.example', /must be a host/],
    ['192.0.2.010', /must be a host/],
    ['192.0.2', /must be a host/],
    ['-a.example', /must be a host/],
    ['a.example:70000', /must be a host/],
    ['[]', /must name a controller/],
  ],
);

describeKeyCases('deletion_grace', createDaemonInputBuilder('deletion_grace'), ({ rules }) => rules.deletionGraceMs, [
  ['0s', 0],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['20 minutes', 1_200_000],
  ['250ms', 250],
  ['0', /needs a unit/],
  ['1h30', /must be a duration/],
  ['1M', /must be a duration/],
  ['-5m', /must be a duration/],
  ['25d', /from 0s to 24d/],
]);

describeKeyCases('removal_delay', createDaemonInputBuilder('removal_delay'), ({ rules }) => rules.removalDelayMs, [
  ['0s', 0],
  ['10m', 600_000],
  ['11m', /from 0s to 10m/],
]);

describeKeyCases('deletion', createDaemonInputBuilder('deletion'), ({ rules }) => rules.deletion, [
  ['Manual', 'manual'],
  ['never', /one of auto, manual/],
]);

describeKeyCases('check_schedule', createDaemonInputBuilder('check_schedule'), ({ daemon }) => daemon.checkSchedule, [
  ['0 0 * * * *', '0 0 * * * *'],
  ['off', undefined],
  ['on', /must be a cron schedule/],
]);

describeKeyCases('apic_timeout', createDaemonInputBuilder('apic_timeout'), ({ apic }) => apic.timeoutMs, [
  ['90s', 90_000],
  ['0s', /from 100ms to 1h/],
]);

describeKeyCases('poll_schedule', createDaemonInputBuilder('poll_schedule'), ({ daemon }) => daemon.pollSchedule, [
  ['"0  */5 * * * *"', '0 */5 * * * *'],
  ['"*/60 * * * * *"', '*/60 * * * * *'],
  ['0 0 0 29 2 *', '0 0 0 29 2 *'],
  ['"*/90 * * * * *"', /does not mean every 90 seconds/],
  ['"*/45 * * * * *"', /does not mean every 45 seconds/],
  ['0 0 */5 * * *', /use a step that divides 24/],
  ['"* */5 * * * *"', /fires many times in a row/],
  ['"*/5 * * * *"', /has five fields/],
  ['"*/0 * * * * *"', /must be a cron schedule/],
  ['0-999999999 * * * * *', /must be a cron schedule/],
  ['0 0 0 31 2 *', /must be a cron schedule/],
  ['30s', /must be a cron schedule/],
  ['*/30 * * * * *', /:8: a value that starts with \* needs quotes/],
]);

describeKeyCases('listen', createDaemonInputBuilder('listen'), ({ daemon }) => daemon.listen, [
  ['off', undefined],
  ['false', undefined],
  ['9000', { port: 9000 }],
  ['":9000"', { port: 9000 }],
  ['"[::]:9000"', { host: '::', port: 9000 }],
  ['127.0.0.1:9000', { host: '127.0.0.1', port: 9000 }],
  ['127.0.0.1', /must be a port, host:port/],
  ['0.0.0.0:65536', /must be a port, host:port/],
]);

describeKeyCases('subscribe', createDaemonInputBuilder('subscribe'), ({ daemon }) => daemon.subscribe, [
  ...['True', 'yes', 'ON', '"true"', '1', '~'].map((text): [string, boolean] => [text, true]),
  ...['False', 'no', 'Off', "'false'", '0'].map((text): [string, boolean] => [text, false]),
  ['flase', /must be true or false, not "flase"/],
]);

describeKeyCases('kubeapi_vlan', createVmmInputBuilder('kubeapi_vlan'), ({ rules }) => rules.kubeapiVlan, [
  ['"4001"', 4001],
  ['0100', 100],
  ['4001.0', 4001],
  ['4.000', /must be an integer/],
  ['0x10', /must be an integer/],
  ['0', /from 1 to 4094/],
]);

describeKeyCases('cno_identifier', createVmmInputBuilder('cno_identifier'), ({ rules }) => rules.identifier, [
  ['Site_1.a:b-c', 'Site_1.a:b-c'],
  ['007', '007'],
  ['1e3', '1e3'],
  ['True', 'True'],
  ["'a\"),eq(x'", /must be at most 54 of/],
  ['“cno”', /has typographic quotes/],
]);

describeKeyCases(
  'controller_log_level',
  (text) => `${MINIMAL}logging: {controller_log_level: ${text}}`,
  ({ daemon }) => daemon.logLevel,
  [
    ['DEBUG', 'debug'],
    ['warning', 'warn'],
    ['loud', /must be one of trace, debug/],
  ],
);
