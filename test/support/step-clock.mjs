// Preloaded into the program: each SIGUSR2 sets its wall clock back by an hour.
import process from 'node:process';

const RealDate = Date;
let offsetMs = 0;
const getShiftedTime = () => RealDate.now() + offsetMs;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [getShiftedTime()], newTarget),
  get: (target, key) => (key === 'now' ? getShiftedTime : Reflect.get(target, key)),
});

process.on('SIGUSR2', () => {
  offsetMs -= 3_600_000;
  process.stderr.write('The clock has stepped back.\n');
});
