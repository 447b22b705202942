import { VLAN_CONSUMER_CLASSES } from '../../src/catalog/onboard.ts';
import { CommandSession } from '../../src/cli/session.ts';
import { renderPage } from '../../src/commands/report/page/page.ts';
import { buildReportView } from '../../src/commands/report/report.ts';
import { getApicReads, loadDemoSnapshot, getStoredObjects } from '../fixtures/snapshots.ts';

export const NADS = 'network-attachment-definitions';

export const createSnapshotSession = (snapshot) => new CommandSession({}, snapshot);
export const buildSnapshotReport = (snapshot) => buildReportView(createSnapshotSession(snapshot));
export const renderSnapshotPage = async (snapshot) => [...renderPage(await buildSnapshotReport(snapshot))].join('');

/** Adds the read of VLAN-using classes, which the demo's format 1 snapshot lacks. `staticPorts` are the VLANs of its static ports. */
export async function loadSnapshotWithVlanUses(...staticPorts) {
  const snapshot = await loadDemoSnapshot();
  const objects = staticPorts.map((vlan) => ({
    cls: 'fvRsPathAtt',
    attributes: { dn: `uni/tn-Prod/ap-legacy/epg-print/rspathAtt-[eth1/${vlan}]`, encap: `vlan-${vlan}` },
  }));
  getApicReads(snapshot).push({ classes: VLAN_CONSUMER_CLASSES.map(({ entry }) => entry.cls), objects });
  return snapshot;
}

export const findObjectByName = (snapshot, plural, namePart) =>
  getStoredObjects(snapshot, plural).find(({ metadata }) => metadata.name.includes(namePart));

/** Removes the objects whose attributes match `pattern` from the snapshot's APIC responses. */
export function dropFromApic(snapshot, pattern) {
  for (const read of snapshot.apic)
    read.objects = read.objects.filter((object) => !pattern.test(JSON.stringify(object.attributes)));
}

/** Adds a plain pod that runs on `node` and uses `nads` in `namespace`. */
export function addPod(snapshot, namespace, name, nads, node = 'worker-1') {
  const status = nads.map((nad, index) => ({ name: `${namespace}/${nad}`, interface: `net${index + 1}` }));
  const annotations = {
    'k8s.v1.cni.cncf.io/networks': nads.join(),
    'k8s.v1.cni.cncf.io/network-status': JSON.stringify(status),
  };
  getStoredObjects(snapshot, 'pods').push({
    metadata: { namespace, name, annotations, creationTimestamp: snapshot.takenAt },
    spec: { nodeName: node },
    status: { phase: 'Running' },
  });
}

export const failClusterReads = (snapshot, failure, plural = undefined) => {
  for (const read of snapshot.cluster)
    if (read.plural === (plural ?? read.plural)) Object.assign(read, { objects: [], failure });
  return snapshot;
};

/** Puts the VM orders-db on a NAD of Prod/shop/old, an EPG that Prod/shop/db has replaced on the same VLAN. */
export function replaceEpg(snapshot) {
  const { metadata } = findObjectByName(snapshot, NADS, 'shop-db');
  const renameNadIn = (object) => JSON.parse(JSON.stringify(object).replaceAll(metadata.name, 'old'));
  const oldNad = renameNadIn(findObjectByName(snapshot, NADS, 'shop-db'));
  const outOfSyncAnnotations = {
    'epg-dn': 'uni/tn-Prod/ap-shop/epg-old',
    'aci-sync-status': 'out-of-sync',
    'aci-sync-reason': 'AaepEpgDetached',
  };
  Object.assign(oldNad.metadata.annotations, outOfSyncAnnotations);
  getStoredObjects(snapshot, NADS).push(oldNad);
  for (const read of snapshot.cluster) if (read.plural !== NADS) read.objects = renameNadIn(read.objects);
  return snapshot;
}
