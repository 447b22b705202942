import { type CheckOutput, buildFailOutput, buildPassOutput, buildSkipOutput } from '../../checks/check.ts';
import type { KubeApi } from '../../cluster/access/api.ts';

export const OPENSHIFT_CHECK = 'OpenShift';

interface ClusterVersion {
  status?: { desired?: { version?: string }; history?: { state?: string; version?: string }[] };
}

/** Before 4.18, OpenShift ignores a localnet's `physicalNetworkName`, so its NADs have no connectivity. */
export async function checkOpenShift(api: KubeApi): Promise<CheckOutput> {
  const { status } = (await api.find<ClusterVersion>('/apis/config.openshift.io/v1/clusterversions/version')) ?? {};
  // `history` is sorted newest first. Until an upgrade completes, some nodes run the previous release.
  const version = status?.history?.find(({ state }) => state === 'Completed')?.version ?? status?.desired?.version;
  const [major, minor] =
    /^(\d+)\.(\d+)/
      .exec(version ?? '')
      ?.slice(1)
      .map(Number) ?? [];
  if (major === undefined || minor === undefined)
    return buildSkipOutput(
      OPENSHIFT_CHECK,
      'No release is reported. A localnet requires an OVN-Kubernetes version that supports physicalNetworkName.',
    );
  if (major > 4 || (major === 4 && minor >= 18))
    return buildPassOutput(OPENSHIFT_CHECK, `Release ${version} can run localnet NADs.`);
  const detail = `Release ${version} ignores physicalNetworkName, so VMs on localnet NADs would have no connectivity.`;
  return buildFailOutput(OPENSHIFT_CHECK, detail, 'Upgrade to OpenShift 4.18 or later, or set network_type: bridge.');
}
