import assert from 'node:assert/strict';
import { findOptionConflicts, withBridgeDefaults } from '../../src/model/options.ts';
import { parseTimestamp } from '../../src/model/time.ts';
import { formatConsumers, isPodCreatedAtOrBefore } from '../../src/model/usage.ts';

const ipam = { type: 'dhcp' };

describe('bridge options', () => {
  for (const [options, expectedConflictKeys, bridge = 'br-vm'] of [
    [{ ipam, disableContainerInterface: true }, ['ipam']],
    [{ ipam: {}, disableContainerInterface: true }, []],
    [{ hairpinMode: true, promiscMode: true }, ['hairpinMode']],
    [{ hairpinMode: true, promiscMode: false }, []],
    [{ isGateway: true, ipMasq: true, forceAddress: true }, ['isGateway', 'ipMasq', 'forceAddress']],
    [{ ipam, isDefaultGateway: true, forceAddress: true }, ['isDefaultGateway', 'forceAddress']],
    [{ ipam, ipMasqBackend: 'nftables' }, ['ipMasqBackend']],
    [{ enabledad: true, disableContainerInterface: true }, ['enabledad']],
    [{ ipam, isGateway: true }, [], 'ten-chars0'],
    [{ ipam, isGateway: true }, ['isGateway'], 'eleven-char'],
  ]) {
    it(`${JSON.stringify(options)} on ${bridge} are ${expectedConflictKeys.length > 0 ? 'rejected' : 'accepted'}`, () => {
      assert.deepEqual(
        findOptionConflicts(options, bridge).map(({ key }) => key),
        expectedConflictKeys,
      );
    });
  }

  it('enable the container interface only if they require it', () => {
    const disabled = [{}, { ipam }, { enabledad: true }].map(
      (options) => withBridgeDefaults(options).disableContainerInterface,
    );
    assert.deepEqual(disabled, [true, undefined, undefined]);
  });
});

describe('a timestamp', () => {
  it("is parsed with APIC's local offset", () => {
    assert.equal(parseTimestamp('2024-06-25T21:32:30.401-07:00'), Date.UTC(2024, 5, 26, 4, 32, 30, 401));
  });

  for (const text of [undefined, 'never', '1', '2024-06-25T21:32:30', '2024-06-25T25:00:00Z']) {
    it(`parses to undefined for ${text}`, () => assert.equal(parseTimestamp(text), undefined));
  }
});

describe('consumers', () => {
  const createPod = (name, createdAt = 0) => ({ kind: 'Pod', namespace: 'a', name, createdAt });

  it('are listed by name, up to ten', () => {
    assert.match(
      formatConsumers(Array.from({ length: 13 }, (_, index) => createPod(index))),
      /^Pod a\/0, .*Pod a\/9 and 3 more$/,
    );
  });

  it('count as created before a change in the same second', () => {
    assert.deepEqual(
      [isPodCreatedAtOrBefore(createPod('x', 5000), 5000), isPodCreatedAtOrBefore(createPod('x', 6000), 5999)],
      [true, false],
    );
  });
});
