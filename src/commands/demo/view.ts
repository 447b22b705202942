import type { V1Node } from '@kubernetes/client-node';
import { formatEpgLabel } from '../../model/dn.ts';
import { FENCE_PREFIX } from '../../model/fence.ts';
import type { Serialized } from '../../model/kubernetes.ts';
import type { SandboxObject } from '../../sandbox/kube/api.ts';
import type { SandboxCluster, MonitorStatus, SandboxNad } from '../../sandbox/kube/cluster.ts';
import { paths } from '../../sandbox/kube/paths.ts';
import { Screen } from '../../cli/screen.ts';

export interface NadRow {
  namespace: string;
  name: string;
  epg: string;
  aaep: string;
  vlan: string;
  state: string;
  /** The nodes on which its VMs may run. */
  nodes: string;
}

/** The state read from the API server, which is all that the demo displays. */
export interface ClusterView {
  nads: NadRow[];
  status: MonitorStatus;
}

type Node = SandboxObject & Serialized<Required<Pick<V1Node, 'status'>>>;

function toNadRow({ metadata: { namespace = '', name, annotations = {} }, spec }: SandboxNad, nodes: Node[]): NadRow {
  const { 'epg-dn': dn = '', 'aaep-name': aaep = '', vlan = '', 'aci-sync-status': sync = '' } = annotations;
  const resource = annotations['k8s.v1.cni.cncf.io/resourceName'];
  const eligibleNodes =
    resource && nodes.filter(({ status }) => status.capacity?.[resource]).map((node) => node.metadata.name);
  const state = spec.config.includes(FENCE_PREFIX) ? 'fenced' : sync;
  return {
    namespace,
    name,
    epg: formatEpgLabel(dn),
    aaep,
    vlan,
    state,
    nodes: eligibleNodes ? eligibleNodes.join(',') : 'any',
  };
}

export async function readClusterView(cluster: SandboxCluster): Promise<ClusterView> {
  const status = await cluster.getMonitorStatus();
  const [nads, nodes] = await Promise.all([
    cluster.list<SandboxNad>(paths.nads()),
    cluster.list<Node>('/api/v1/nodes'),
  ]);
  return { nads: nads.map((nad) => toNadRow(nad, nodes)), status };
}

export const indentOutput = (text: string): string => text.trimEnd().replace(/^/gm, '   ');

export function renderClusterView({ nads, status }: ClusterView): string {
  const screen = new Screen({}, {});
  const rows = nads.map((nad) => ({
    cells: [nad.namespace, nad.name, nad.epg, nad.aaep, nad.vlan, nad.state, nad.nodes],
  }));
  if (rows.length > 0) screen.addTable(['NAMESPACE', 'NAD', 'EPG', 'AAEP', 'VLAN', 'STATE', 'NODES'], rows);
  else screen.addText('No NADs.');
  for (const { epg, reason, message } of status.problems ?? []) {
    screen.addText(`${formatEpgLabel(epg)}: ${reason}`, '! ');
    screen.addText(message, '  ');
  }
  return indentOutput(screen.text);
}
