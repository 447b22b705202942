import assert from 'node:assert/strict';
import { evaluateHealth } from '../../src/apic/health.ts';

/** One controller's view: `+` fully fit, `~` available, `-` unavailable, `s` a standby, `o` out of service. */
const buildPeerViews = (observerId, states) =>
  [...states].map((state, index) => ({
    attributes: {
      dn: `topology/pod-1/node-${observerId}/av/node-${index + 1}`,
      operSt: '+~'.includes(state) ? 'available' : 'unavailable',
      health: state === '+' ? 'fully-fit' : 'unknown',
      adminSt: state === 'o' ? 'out-of-service' : 'in-service',
      apicMode: state === 's' ? 'standby' : 'active',
    },
  }));

describe("a controller's health", () => {
  for (const [title, views, state] of [
    ['no object is visible', [], 'hidden'],
    ['it is the only one', buildPeerViews(1, '+'), 'fit'],
    ['only a standby and one out of service are down', buildPeerViews(1, '+++so'), 'fit'],
    ['one of three is down', [...buildPeerViews(1, '~~-'), ...buildPeerViews(2, '~~-')], 'degraded'],
    ['it reaches only itself', buildPeerViews(3, '--~'), 'partitioned'],
    ['it reaches exactly half', buildPeerViews(1, '~~--'), 'partitioned'],
    [
      'it reaches only itself, and has stale views of the others',
      [...buildPeerViews(1, '+++'), ...buildPeerViews(3, '--~')],
      'partitioned',
    ],
    [
      'the majority has a stale view from an unavailable one',
      [...buildPeerViews(1, '~~-'), ...buildPeerViews(3, '--~')],
      'degraded',
    ],
  ]) {
    it(`is ${state} if ${title}`, () => assert.equal(evaluateHealth(views).state, state));
  }
});
