import { isReadFailure, type Read, type ReadFailure } from './read.ts';

/** Returns the failure that makes a consumer or workload list incomplete: that of `read` itself, or of its first denied kind. */
export const findReadFailure = (read: Read<{ denied: ReadonlyMap<string, ReadFailure> }>): ReadFailure | undefined =>
  isReadFailure(read) ? read : [...read.value.denied.values()][0];

/** Returns the failure with `cause` expanded to the full message `effect: cause`. */
export const prefixFailureCause = (effect: string, { state, cause }: ReadFailure): ReadFailure => ({
  state,
  cause: `${effect}: ${cause}`,
});
