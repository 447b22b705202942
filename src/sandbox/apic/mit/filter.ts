import { RequestRejectedError } from './response.ts';
import type { SimulatedMo } from './mo.ts';

export type MoPredicate = (mo: SimulatedMo) => boolean;

/** Compares numbers and timestamps by value, and everything else as strings. */
export function compareValues(a: string, b: string): number {
  if (/^\d+$/.test(a) && /^\d+$/.test(b)) return Number(a) - Number(b);
  if (/^\d{4}-\d\d-\d\dT/.test(a) && /^\d{4}-\d\d-\d\dT/.test(b)) return Date.parse(a) - Date.parse(b);
  return a === b ? 0 : a < b ? -1 : 1;
}

const COMPARISONS = new Map<string, (actual: string, operand: string) => boolean>([
  ['eq', (a, b) => a === b],
  ['ne', (a, b) => a !== b],
  ['lt', (a, b) => compareValues(a, b) < 0],
  ['le', (a, b) => compareValues(a, b) <= 0],
  ['gt', (a, b) => compareValues(a, b) > 0],
  ['ge', (a, b) => compareValues(a, b) >= 0],
  ['wcard', (a, b) => a.includes(b)],
]);
const MAX_EXPRESSIONS = 20;

/** Compiles a query filter. A comparison is false for an object of a different class. */
export function compileFilter(text: string | null): MoPredicate {
  if (!text) return () => true;
  let [offset, expressionCount] = [0, 0];
  const consumeToken = (pattern: RegExp): string[] => {
    const match = pattern.exec(text.slice(offset));
    if (!match) throw new RequestRejectedError(`Invalid filter syntax at ${offset}: ${text}`);
    offset += match[0].length;
    return match.slice(1);
  };
  const parseExpression = (): MoPredicate => {
    const [operator = ''] = consumeToken(/^\s*(\w+)\(/);
    if (++expressionCount > MAX_EXPRESSIONS) {
      throw new RequestRejectedError(`Number of filter expressions cannot exceed maximum allowed (${MAX_EXPRESSIONS})`);
    }
    const compare = COMPARISONS.get(operator);
    if (compare) {
      const [cls, property = '', value = ''] = consumeToken(/^\s*(\w+)\.(\w+)\s*,\s*"([^"]*)"\s*\)/);
      return (mo) => mo.cls === cls && compare(mo.attrs[property] ?? '', value);
    }
    const operands = [parseExpression()];
    while (consumeToken(/^\s*([,)])/)[0] === ',') operands.push(parseExpression());
    if (operator === 'and') return (mo) => operands.every((predicate) => predicate(mo));
    if (operator === 'or') return (mo) => operands.some((predicate) => predicate(mo));
    if (operator === 'not') return (mo) => !operands.some((predicate) => predicate(mo));
    throw new RequestRejectedError(`Unknown filter operator ${operator}`);
  };
  const predicate = parseExpression();
  consumeToken(/^\s*$/);
  return predicate;
}
