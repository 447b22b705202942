// Placement works only if something turns a NAD's `resourceName` into a request of each launcher pod.
import type { V1MutatingWebhookConfiguration } from '@kubernetes/client-node';
import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  buildWarnOutput,
} from '../../checks/check.ts';
import type { KubeApi } from '../../cluster/access/api.ts';
import { isManaged, KEY } from '../../model/nad.ts';
import type { NadIndex } from '../../model/observation/cluster.ts';
import { formatCount } from '../../observe/messages.ts';
import { ADMISSION_API } from './installation.ts';

export const INJECTION_CHECK = 'resource injection';
const INJECTOR = 'network-resources-injector';
const FEATURE_GATE = 'ExternalNetResourceInjection';
const REMEDIATION = `Install the ${INJECTOR}. In OpenShift Virtualization, set deployNetworkResourcesInjector: true in the HyperConverged.`;

interface KubeVirt {
  spec?: { configuration?: { developerConfiguration?: { featureGates?: string[]; disabledFeatureGates?: string[] } } };
  status?: { observedKubeVirtVersion?: string; operatorVersion?: string };
}

/** Whether KubeVirt itself adds the request; undefined if it reports no version. */
function isInjectingRequests({ spec, status }: KubeVirt): boolean | undefined {
  const { featureGates, disabledFeatureGates } = spec?.configuration?.developerConfiguration ?? {};
  // The observed version is an image digest where the images have no tag.
  const match = [status?.observedKubeVirtVersion, status?.operatorVersion]
    .map((version) => /^v?(\d+)\.(\d+)\./.exec(version ?? ''))
    .find(Boolean);
  if (!match) return undefined;
  const compareWithMinor = (minor: number): number => Number(match[1]) - 1 || Number(match[2]) - minor;
  // The feature gate exists from 1.8, is enabled by default in 1.9, and cannot be disabled from 1.10.
  if (compareWithMinor(8) < 0) return true;
  if (compareWithMinor(10) >= 0 || featureGates?.includes(FEATURE_GATE)) return false;
  return compareWithMinor(8) === 0 || disabledFeatureGates?.includes(FEATURE_GATE) === true;
}

/** Each distribution gives the injector's objects its own prefix and suffix. */
async function findInjector(api: KubeApi): Promise<string | undefined> {
  let injectorName: string | undefined;
  await api.list<V1MutatingWebhookConfiguration>(
    `${ADMISSION_API}/mutatingwebhookconfigurations`,
    ({ metadata, webhooks = [] }) => {
      const names = [
        metadata?.name,
        ...webhooks.flatMap(({ name, clientConfig }) => [name, clientConfig.service?.name]),
      ];
      if (names.some((name) => name?.includes(INJECTOR))) injectorName ??= metadata?.name;
    },
  );
  return injectorName;
}

export async function checkInjection(api: KubeApi, { byKey }: NadIndex): Promise<CheckOutput> {
  const nadCount = [...byKey.values()].filter((nad) => isManaged(nad) && nad.annotations[KEY.resourceName]).length;
  if (nadCount === 0) return buildPassOutput(INJECTION_CHECK, 'No managed NAD names a resource.');
  const [kubeVirt] = (await api.find<{ items: KubeVirt[] }>('/apis/kubevirt.io/v1/kubevirts'))?.items ?? [];
  const isInjecting = kubeVirt && isInjectingRequests(kubeVirt);
  if (isInjecting) return buildPassOutput(INJECTION_CHECK, "KubeVirt requests each NAD's resource for its VMs.");
  const injector = await findInjector(api);
  if (injector) return buildPassOutput(INJECTION_CHECK, `The webhook ${injector} requests each NAD's resource.`);
  if (!kubeVirt) return buildSkipOutput(INJECTION_CHECK, 'KubeVirt is not installed.');
  const resources = `the resources of ${formatCount(nadCount, 'NAD')}`;
  if (isInjecting === undefined) {
    const detail = `KubeVirt reports no version, and there is no ${INJECTOR}. From KubeVirt 1.9, nothing would request ${resources}.`;
    return buildWarnOutput(INJECTION_CHECK, detail, REMEDIATION);
  }
  const detail = `Nothing requests ${resources}: KubeVirt delegates that to the ${INJECTOR}, which is not installed. VMs are therefore not placed, or their pods are denied.`;
  return buildFailOutput(INJECTION_CHECK, detail, REMEDIATION);
}
