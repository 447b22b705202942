import type { CheckReason } from '../check-reasons.ts';
import type { Reason } from '../reason.ts';
import { BINDING_FORMATTERS } from './bindings.ts';
import { ENDPOINT_FORMATTERS } from './endpoints.ts';
import { FABRIC_FORMATTERS } from './fabric.ts';
import { NODE_FORMATTERS } from './nodes.ts';
import type { FindingNotes } from './notes.ts';
import { RACK_FORMATTERS } from './racks.ts';
import { REMOVAL_FORMATTERS } from './removals.ts';
import type { StoredFinding } from './stored.ts';
import type { Replacement } from './successor.ts';
import { WAITING_FORMATTERS } from './waiting.ts';
import { WARNING_FORMATTERS } from './warnings.ts';
import type { Formatter, ParametersByReason } from './wording.ts';
import { WORKLOAD_FORMATTERS } from './workloads.ts';

/** One formatter per reason. The type of its parameter declares the parameters of that reason's findings. */
export const FORMATTERS = {
  ...REMOVAL_FORMATTERS,
  ...WAITING_FORMATTERS,
  ...WARNING_FORMATTERS,
  ...FABRIC_FORMATTERS,
  ...BINDING_FORMATTERS,
  ...WORKLOAD_FORMATTERS,
  ...ENDPOINT_FORMATTERS,
  ...NODE_FORMATTERS,
  ...RACK_FORMATTERS,
} satisfies Record<CheckReason, Formatter>;

/**
 * An observed condition: a reason, and that reason's parameters. `format.ts` converts it to text.
 * `R` defaults to the daemon's reasons; the checks use `CheckReason`, which includes them.
 */
export type Finding<R extends CheckReason = Reason> = FindingNotes & { replacement?: Replacement } & (
    ParametersByReason<typeof FORMATTERS, R> | ({ reason: R } & StoredFinding)
  );
