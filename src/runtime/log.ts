import { pino, type Logger } from 'pino';
import { getErrorMessage } from './errors.ts';
import { truncateToBytes, LIMITS, WindowCounter } from './limits.ts';
import { escapeUnprintable } from './text.ts';

export type Log = Pick<Logger, 'debug' | 'info' | 'warn' | 'error'>;

const truncateValue = (value: unknown): unknown =>
  typeof value === 'string' ? truncateToBytes(value, LIMITS.messageBytes) : value;

/** Creates a JSON lines logger. Only the message of `err` is logged, because HTTP client errors include request credentials. */
export function createLog(level: string, stream: { write(line: string): unknown } = process.stdout): Log {
  const lineCounter = new WindowCounter(60_000);
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: {
        level: (label) => ({ level: label }),
        log: (fields) =>
          Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, truncateValue(value)])),
      },
      serializers: { err: (error) => truncateValue(getErrorMessage(error)) },
      hooks: {
        // Lines that record writes have the level `info`, and are never suppressed.
        logMethod(args, method, level) {
          const message = String(args.at(-1));
          const count = level >= (pino.levels.values.warn ?? 0) ? lineCounter.increment(message) : 0;
          if (count <= LIMITS.logLinesPerMinute) method.apply(this, args);
          else if (count === LIMITS.logLinesPerMinute + 1)
            method.call(this, { like: message }, 'suppressing further lines with this message for up to a minute');
        },
      },
    },
    // JSON escapes only some of the terminal control characters.
    { write: (line) => void stream.write(`${escapeUnprintable(line.trimEnd())}\n`) },
  );
}
