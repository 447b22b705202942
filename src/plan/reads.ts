import { getBindingKey, type FabricReads, type Freshness } from '../model/fabric.ts';

/** Returns the `reads` that this reconcile has not made yet, or `undefined` if all of them are fresh. */
export function findStaleReads(fresh: Freshness, reads: FabricReads | undefined): FabricReads | undefined {
  if (!reads) return undefined;
  const aaeps = reads.aaeps?.filter((aaep) => !fresh.aaeps.has(aaep));
  const bindings = reads.bindings?.filter(
    (binding) => !fresh.aaeps.has(binding.aaep) && !fresh.bindings.has(getBindingKey(binding)),
  );
  const epgs = reads.epgs?.filter((dn) => !fresh.epgs.has(dn));
  const annotations = reads.annotations === true && !fresh.annotations;
  const isStale = annotations || [aaeps, bindings, epgs].some((list) => list?.length);
  return isStale ? { aaeps, bindings, epgs, annotations } : undefined;
}

export const mergeReads = (readSets: readonly (FabricReads | undefined)[]): FabricReads => ({
  aaeps: readSets.flatMap((reads) => reads?.aaeps ?? []),
  bindings: readSets.flatMap((reads) => reads?.bindings ?? []),
  epgs: readSets.flatMap((reads) => reads?.epgs ?? []),
  annotations: readSets.some((reads) => reads?.annotations),
});
