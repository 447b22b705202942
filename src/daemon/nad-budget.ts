import { type Nad, type StringMap, toNad } from '../model/nad.ts';
import { LIMITS } from '../runtime/limits.ts';
import type { Log } from '../runtime/log.ts';

/** Estimated memory use of a NAD, excluding its config, labels and annotations. */
const OVERHEAD_BYTES = 1024;

function countStringBytes(strings: StringMap): number {
  let bytes = 0;
  for (const key in strings) bytes += key.length + Buffer.byteLength(strings[key] ?? '');
  return bytes;
}

const estimateNadBytes = ({ config, labels, annotations }: Nad): number =>
  OVERHEAD_BYTES + Buffer.byteLength(config) + countStringBytes(labels) + countStringBytes(annotations);

/**
 * Limits the memory used by one namespace's NADs to `LIMITS.namespaceBytes`. A NAD over the limit is stored without
 * its config, labels and annotations, so it is treated as unmanaged and is never updated or deleted.
 */
export class NadBudget {
  readonly #usageByNamespace = new Map<string, { bytes: number; sizes: Map<string, number>; hasWarned: boolean }>();
  readonly log: Log;

  constructor(log: Log) {
    this.log = log;
  }

  reserve(nad: Nad): Nad {
    const { namespace, name } = nad;
    const usage = this.#usageByNamespace.getOrInsertComputed(namespace, () => ({
      bytes: 0,
      sizes: new Map(),
      hasWarned: false,
    }));
    usage.bytes -= usage.sizes.get(name) ?? 0;
    const nadBytes = estimateNadBytes(nad);
    if (usage.bytes + nadBytes <= LIMITS.namespaceBytes) {
      usage.bytes += nadBytes;
      usage.sizes.set(name, nadBytes);
      return nad;
    }
    usage.sizes.delete(name);
    if (!usage.hasWarned)
      this.log.warn({ namespace }, "the namespace's NADs exceed the memory limit; some are treated as unmanaged");
    usage.hasWarned = true;
    return toNad({ ...nad, labels: {}, annotations: {}, config: '' });
  }

  release({ namespace, name }: Pick<Nad, 'namespace' | 'name'>): void {
    const usage = this.#usageByNamespace.get(namespace);
    if (!usage) return;
    usage.bytes -= usage.sizes.get(name) ?? 0;
    usage.sizes.delete(name);
    if (usage.sizes.size === 0) this.#usageByNamespace.delete(namespace);
  }
}
