/** The reason that a value could not be read. */
export interface ReadFailure {
  /**
   * `denied`: the user may not read it. `absent`: the source has no such resource, such as a cluster without KubeVirt.
   * `failed`: any other error; a retry may succeed.
   */
  state: 'denied' | 'absent' | 'failed';
  cause: string;
  /** The error that the read threw, for a command that requires the value. */
  error?: Error;
}

/** The result of a read. `value` is accessible only after a check of `state`, so a failure cannot be treated as an empty result. */
export type Read<T> = { state: 'ok'; value: T } | ReadFailure;

export const toOkRead = <T>(value: T): { state: 'ok'; value: T } => ({ state: 'ok', value });

export const isReadFailure = <T>(read: Read<T>): read is ReadFailure => read.state !== 'ok';

export const getReadValue = <T>(read: Read<T>): T | undefined => (read.state === 'ok' ? read.value : undefined);
