import { validate } from 'node-cron';
import { ScalarError, parseBoolean, defineScalar } from './scalars.ts';

/** A cron step restarts when its field wraps, so it must divide `cycle`. Months vary in length, so days allow only a step of 1. */
const CRON_FIELDS = [
  { unit: 'seconds', cycle: 60 },
  { unit: 'minutes', cycle: 60 },
  { unit: 'hours', cycle: 24 },
  { unit: 'days', cycle: 1 },
  { unit: 'months', cycle: 12 },
  { unit: 'weekdays', cycle: 7 },
];
/** node-cron expands a range before it validates it, so a huge range would exhaust memory. */
const HUGE_NUMBER = /\d{4}/;
const SIX_FIELDS = '\\S+( +\\S+){5}';

function validateSteps(fields: string[]): ScalarError | undefined {
  for (const [index, { unit, cycle }] of CRON_FIELDS.entries()) {
    for (const [term, digits] of (fields[index] ?? '').matchAll(/\*\/(\d+)/g)) {
      const step = Number(digits);
      if (cycle % step !== 0) {
        const advice = cycle > 1 ? `use a step that divides ${cycle}` : 'list the days';
        return new ScalarError(
          `${term} does not mean every ${step} ${unit}, because the step restarts when the field wraps; ${advice}`,
        );
      }
      if (step > 1 && fields.slice(0, Math.min(index, 3)).includes('*')) {
        return new ScalarError(
          `${term} after a * fires many times in a row, not every ${step} ${unit}; put 0 before it`,
        );
      }
    }
  }
  return undefined;
}

function parseSchedule(text: string): string | ScalarError | undefined {
  const fields = text.split(/\s+/);
  if (fields.length === 5) return new ScalarError('has five fields, and needs six: the first is the seconds');
  if (fields.length !== 6 || HUGE_NUMBER.test(text) || /\/0+\b/.test(text)) return undefined;
  return validate(fields.join(' ')) ? (validateSteps(fields) ?? fields.join(' ')) : undefined;
}

export const schedule = defineScalar('a cron schedule with seconds, such as "*/30 * * * * *"', parseSchedule, {
  pattern: `^${SIX_FIELDS}$`,
});

export const scheduleOrOff = defineScalar(
  'a cron schedule with seconds, such as "0 */5 * * * *", or off',
  (text) => (parseBoolean(text) === false ? 'off' : parseSchedule(text)),
  { type: ['string', 'boolean'], pattern: `^(off|${SIX_FIELDS})$`, not: { const: true } },
);
