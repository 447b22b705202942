import { InvalidArgumentError } from 'commander';
import { isApicName } from '../model/dn.ts';

export function parseDomainArgument(text: string): string {
  if (!isApicName(text))
    throw new InvalidArgumentError('A domain name has up to 64 characters from a-z A-Z 0-9 _ . : -');
  return text;
}
