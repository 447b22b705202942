// The annotation `aci-applied-options` records the configured options at the last merge. An option that differs from
// the record was tuned manually.
import { createHash } from 'node:crypto';
import { parseCniConfig } from './cni.ts';
import { isRecord, isSameValue } from './json.ts';
import type { Options } from './options.ts';
import { compareText } from './order.ts';

/** The annotation value with which a user discards all manual tuning. */
export const RESET = 'reset';

/** In a longer record, each structured value, such as `ipam`, is replaced by its digest. */
export const MAX_RECORD_LENGTH = 4096;

const DIGEST_PREFIX = 'sha256:';

const sortKeys = (object: Options): Options =>
  Object.fromEntries(Object.entries(object).sort(([a], [b]) => compareText(a, b)));

function computeDigest(value: unknown): string {
  const text = JSON.stringify(value, (_, child: unknown) => (isRecord(child) ? sortKeys(child) : child));
  return DIGEST_PREFIX + createHash('sha256').update(text).digest('hex');
}

export function serializeOptionsRecord(options: Options): string {
  const fullRecord = JSON.stringify(sortKeys(options));
  if (fullRecord.length <= MAX_RECORD_LENGTH) return fullRecord;
  const entries = Object.entries(sortKeys(options));
  return JSON.stringify(
    Object.fromEntries(entries.map(([key, value]) => [key, isRecord(value) ? computeDigest(value) : value])),
  );
}

/** Returns `undefined` if `record` is missing or unparsable. */
export const parseOptionsRecord = (record: string | undefined): Options | undefined => parseCniConfig(record ?? '');

export const isDigest = (recorded: unknown): boolean =>
  typeof recorded === 'string' && recorded.startsWith(DIGEST_PREFIX);

/** Whether `value` equals `recorded`, which may be a digest. */
export const matchesRecordedValue = (value: unknown, recorded: unknown): boolean =>
  isDigest(recorded) && isRecord(value) ? computeDigest(value) === recorded : isSameValue(value, recorded);
