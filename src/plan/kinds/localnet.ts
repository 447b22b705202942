import { CNI_KINDS } from '../../model/cni.ts';
import { FENCE_RESOURCE, hasFencedResource } from '../../model/fence.ts';
import { KEY, buildNadKey, buildHashedNadName } from '../../model/nad.ts';
import type { LocalnetNetwork } from '../../model/settings.ts';
import { withAnnotations } from '../changes.ts';
import { CNI_VERSION, type NadKind } from './kind.ts';

export const localnetKind: NadKind<LocalnetNetwork> = {
  sharesNetwork: true,
  canIsolate: false,
  getNodeNetworkKeys: ({ physicalNetwork }) => ({ physicalNetworkName: physicalNetwork }),
  getDefaultResource: () => undefined,

  render: (settings, { epg, networkAaep, vlan, namespace, name }) => ({
    fixedKeys: {
      cniVersion: CNI_VERSION,
      name: buildHashedNadName(epg, networkAaep),
      type: CNI_KINDS.localnet.type,
      topology: 'localnet',
      physicalNetworkName: settings.physicalNetwork,
      vlanID: vlan,
      netAttachDefName: buildNadKey(namespace, name),
    },
    validateOptions: () => [],
  }),

  // OVN-Kubernetes cannot edit a network in use, so the fence keeps the config and makes new VMs unschedulable.
  fence: (nad) =>
    hasFencedResource(nad)
      ? nad
      : withAnnotations(nad, {
          [KEY.formerResource]: nad.annotations[KEY.resourceName],
          [KEY.resourceName]: FENCE_RESOURCE,
        }),

  unfence(nad) {
    const formerResource = nad.annotations[KEY.formerResource];
    if (!hasFencedResource(nad))
      return formerResource === undefined ? nad : withAnnotations(nad, { [KEY.formerResource]: undefined });
    const resource = formerResource === FENCE_RESOURCE ? undefined : formerResource;
    return withAnnotations(nad, { [KEY.resourceName]: resource, [KEY.formerResource]: undefined });
  },
};
