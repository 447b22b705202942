import { LEASE } from '../catalog/catalog.ts';
import type { ClusterReader } from '../cluster/access/api.ts';
import type { LeaseObject } from '../cluster/lease/lease.ts';
import type { DaemonState } from '../model/observation/cluster.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../model/settings.ts';
import { sleepMs, runWithAbortScope } from '../runtime/async.ts';
import type { ObservationReader } from './observation-reader.ts';
import { tryRead, requireValue } from './source.ts';

export const LEASE_SECONDS = 15;
const LEASE_POLL_MS = 250;
/** The leader renews the Lease every 2 s. */
const TWO_RENEWALS_MS = 4000;
const LEASE_LABEL = `Lease ${INSTALL_NAMESPACE}/${INSTALL_NAME}`;

type LeaseSpec = LeaseObject['spec'];

export const readLease = async (api: ClusterReader): Promise<LeaseSpec> => (await api.find<LeaseObject>(LEASE))?.spec;

/** Returns the holder that renews the Lease within `timeoutMs`, if any. This is independent of clock skew with the daemon. */
export function waitForRenewal(
  api: ClusterReader,
  previousLease: LeaseSpec,
  timeoutMs: number,
): Promise<string | undefined> {
  return runWithAbortScope(undefined, async ({ signal }) => {
    for (const deadline = performance.now() + timeoutMs; performance.now() < deadline;) {
      await sleepMs(LEASE_POLL_MS, signal);
      const lease = await readLease(api);
      if (lease?.holderIdentity && lease.renewTime !== previousLease?.renewTime) return lease.holderIdentity;
    }
    return undefined;
  });
}

export async function readDaemonState({ source }: Pick<ObservationReader, 'source'>): Promise<DaemonState> {
  const [configuration, leaseRead] = await Promise.all([
    tryRead(source.getConfiguration()),
    tryRead(readLease(source.cluster)),
  ]);
  const leaderElection = configuration.state === 'ok' ? configuration.value.daemon.leaderElection : undefined;
  if (leaderElection === false)
    return { state: 'unknown', detail: 'leader_election is off, so the daemon holds no Lease.' };
  const lease = requireValue(leaseRead);
  if (!lease) return { state: leaderElection ? 'stopped' : 'unknown', detail: `There is no ${LEASE_LABEL}.` };
  const { holderIdentity, renewTime = '', leaseDurationSeconds = LEASE_SECONDS } = lease;
  if (!holderIdentity) return { state: 'stopped', detail: `The ${LEASE_LABEL} has no holder.` };
  let holder: string | undefined = holderIdentity;
  // A snapshot is immutable, and the wait for a renewal already happened when it was captured.
  if (!(Math.abs(source.now - Date.parse(renewTime)) < leaseDurationSeconds * 1000))
    holder = source.fromSnapshot ? undefined : await waitForRenewal(source.cluster, lease, TWO_RENEWALS_MS);
  return holder
    ? { state: 'running', detail: `${holder} holds the ${LEASE_LABEL}.` }
    : { state: 'stopped', detail: `The ${LEASE_LABEL} has not been renewed since ${renewTime || 'it was acquired'}.` };
}
