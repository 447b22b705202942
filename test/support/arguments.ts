import { InvalidArgumentError } from 'commander';

/** Returns a commander argument parser that accepts an integer from `min` to `max`, inclusive. */
export const createIntegerParser =
  (min: number, max = Infinity) =>
  (text: string) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected an integer, ${min} ${max < Infinity ? `to ${max}` : 'or more'}.`);
  };
