import { NAMESPACES } from '../cluster/objects/namespaces.ts';
import type { Nad } from '../model/nad.ts';
import type { NadIndex } from '../model/observation/cluster.ts';
import type { Workloads } from '../model/observation/workload.ts';
import type { Read } from '../model/read.ts';
import { RejectedError } from '../runtime/errors.ts';
import { readNamespaces } from './cluster.ts';
import { tryRead, requireValue, type ObservationSource } from './source.ts';
import { formatSuggestion } from './messages.ts';

/** Throws if namespace `name` does not exist, since a list in it would just be empty. Returns false if RBAC prevents the check. */
export async function requireNamespace(source: ObservationSource, name: string): Promise<boolean> {
  const namespacesRead = await tryRead(readNamespaces({ source }));
  if (namespacesRead.state !== 'denied') {
    if (requireValue(namespacesRead).has(name)) return true;
    throw new RejectedError(
      `There is no namespace ${name}.${formatSuggestion(name, requireValue(namespacesRead).keys())}`,
    );
  }
  const namespaceRead = await tryRead(source.cluster.find({ ...NAMESPACES.ref, name }));
  if (namespaceRead.state === 'denied') return false;
  if (requireValue(namespaceRead)) return true;
  throw new RejectedError(`There is no namespace ${name}.`);
}

const describeScope = (namespace: string | undefined): string =>
  namespace ? `namespace ${namespace}` : 'all namespaces';

/** Returns the workloads of `namespace` (or of the cluster). Throws a `RejectedError` if listing them is denied. */
export function requireWorkloads(workloads: Read<Workloads>, namespace: string | undefined): Workloads {
  if (workloads.state !== 'denied') return requireValue(workloads);
  const message = `You do not have permission to list the VMs or the pods of ${describeScope(namespace)}. Specify your namespace with -n.`;
  throw new RejectedError(message, { cause: workloads.error });
}

/** Returns the sorted NADs of `namespace` (or of the cluster), or throws. `advice` is added to the error if listing is denied. */
export function requireNads(nads: Read<NadIndex>, namespace: string | undefined, advice: string): Nad[] {
  const read = (nads.state === 'ok' && nads.value.failuresByNamespace.get(namespace ?? '')) || nads;
  if (read.state === 'absent')
    throw new RejectedError(
      `This cluster does not serve the NAD API: ${read.cause}. Install Multus, or choose another --context.`,
    );
  if (read.state === 'denied')
    throw new RejectedError(
      `You do not have permission to list the NADs of ${describeScope(namespace)}. ${advice}\n${read.cause}`,
    );
  return [...requireValue(read).byKey.values()].filter((nad) => nad.namespace === (namespace ?? nad.namespace));
}
