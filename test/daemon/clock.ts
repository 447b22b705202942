import FakeTimers from '@sinonjs/fake-timers';

export const START_TIME = Date.parse('2026-03-01T12:00:00Z');
export const MINUTE = 60_000;

export const installClock = () =>
  FakeTimers.install({
    now: START_TIME,
    toFake: ['setTimeout', 'clearTimeout', 'setImmediate', 'Date', 'performance'],
  });

/** Installs fake timers, wall clock and monotonic clock for each test of the enclosing suite. */
export function useFakeClock() {
  let clock;
  beforeEach(() => (clock = installClock()));
  afterEach(() => clock.uninstall());
  return {
    tick: (ms) => clock.tickAsync(ms),
    stepWallClock: (ms) => clock.setSystemTime(Date.now() + ms),
  };
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
