import { stripAddressSuffix, isInSubnet } from '../../checks/endpoints.ts';
import { formatList } from '../../model/list.ts';
import {
  isRunning,
  type Nic,
  formatWorkloadRef,
  type Workload,
  type Workloads,
} from '../../model/observation/workload.ts';
import { isReadFailure } from '../../model/read.ts';
import { requireWorkloads } from '../../observe/namespace.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue, type ObservationSource } from '../../observe/source.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { RejectedError, TransientError } from '../../runtime/errors.ts';

/** A workload by name, or by an address of one of its interfaces. */
export interface WorkloadQuery {
  by: 'vm' | 'pod' | 'mac' | 'ip';
  value: string;
  namespace?: string;
}

/** The workloads that were searched: those in `namespace`, or in all namespaces if it is undefined. */
export interface WorkloadSearch {
  workloads: Workloads;
  namespace?: string;
}

/** A search by address without a namespace covers all namespaces, if the user has the RBAC permission. */
async function searchWorkloads(
  source: ObservationSource,
  { by, namespace: requestedNamespace }: WorkloadQuery,
): Promise<WorkloadSearch> {
  if (requestedNamespace === undefined && (by === 'mac' || by === 'ip')) {
    const { workloads } = await observeParts(source, ['workloads']);
    if (workloads.state !== 'denied') return { workloads: requireValue(workloads) };
  }
  const namespace = requestedNamespace ?? source.cluster.contextNamespace;
  const { workloads } = await observeParts(source, ['workloads'], { namespace });
  return { workloads: requireWorkloads(workloads, namespace), namespace };
}

function findByName(workloads: readonly Workload[], { by, value }: WorkloadQuery): Workload[] {
  const nameMatches = workloads.filter((candidate) => formatWorkloadRef(candidate) === `${by}/${value}`);
  if (nameMatches.length > 0) return nameMatches;
  // A launcher pod's name resolves to its VM, and the name of a VM that is not visible resolves to its launcher pod.
  return workloads.filter((candidate) =>
    by === 'pod' ? candidate.launcherPods.includes(value) : candidate.instance === value,
  );
}

async function findByAddress(
  source: ObservationSource,
  workloads: readonly Workload[],
  { by, value }: WorkloadQuery,
): Promise<Workload[]> {
  const filterByNic = (predicate: (nic: Nic) => boolean): Workload[] =>
    workloads.filter(({ nics }) => nics.some(predicate));
  if (by === 'mac') return filterByNic(({ mac }) => mac === value);
  const reportingWorkloads = filterByNic(({ addresses }) =>
    addresses.some((address) => isInSubnet(value, stripAddressSuffix(address))),
  );
  if (reportingWorkloads.some(isRunning)) return reportingWorkloads;
  // Without a guest agent, only the fabric has a VM's address.
  const { endpoints } = await observeParts(source, ['endpoints'], { address: value });
  if (!isReadFailure(endpoints))
    return [...new Set([...reportingWorkloads, ...filterByNic(({ mac = '' }) => endpoints.value.has(mac))])];
  if (reportingWorkloads.length > 0 && endpoints.state !== 'failed') return reportingWorkloads;
  const message = `No running workload reports ${value}, and the fabric cannot be queried: ${endpoints.cause}`;
  throw new (endpoints.state === 'failed' ? TransientError : RejectedError)(message);
}

export async function findWorkload(
  source: ObservationSource,
  query: WorkloadQuery,
): Promise<WorkloadSearch & { workload: Workload }> {
  const { by, value } = query;
  const searchResult = await searchWorkloads(source, query);
  const { items, denied } = searchResult.workloads;
  const isNamed = by === 'vm' || by === 'pod';
  const matches = isNamed ? findByName(items, query) : await findByAddress(source, items, query);
  const [workload, ...others] = matches.some(isRunning) ? matches.filter(isRunning) : matches;
  if (workload && (others.length === 0 || isNamed)) return { ...searchResult, workload };
  if (workload) {
    const names = [workload, ...others].map((candidate) => `${formatWorkloadRef(candidate)} -n ${candidate.namespace}`);
    throw new RejectedError(`Several workloads have the address ${value}. Trace one of them: ${formatList(names)}`);
  }
  const scopeLabel = searchResult.namespace ? `namespace ${searchResult.namespace}` : 'any namespace';
  const deniedDetail =
    denied.size > 0 ? ` You lack the RBAC permission to list ${formatList([...denied.keys()].sort())} there.` : '';
  if (!isNamed) throw new RejectedError(`No workload in ${scopeLabel} has the address ${value}.${deniedDetail}`);
  const hint = formatSuggestion(`${by}/${value}`, items.map(formatWorkloadRef));
  throw new RejectedError(`There is no ${by}/${value} in ${scopeLabel}.${deniedDetail}${hint}`);
}
