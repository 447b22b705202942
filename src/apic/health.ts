import { formatList } from '../model/list.ts';
import { getAttribute, type Mo } from './response.ts';

export const HEALTH_CLASS = 'infraWiNode';

/** `hidden` means that the health is not visible to the APIC user's role. */
export type ControllerHealth = { state: 'fit' | 'hidden' } | { state: 'degraded' | 'partitioned'; detail: string };

/** The state of controller `peerId` as reported by controller `observerId`. They may be the same controller. */
interface PeerView {
  observerId: string;
  peerId: string;
  isAvailable: boolean;
  isFit: boolean;
}

function parsePeerViews(mo: Mo): PeerView[] {
  const { adminSt = 'in-service', apicMode = 'active', operSt, health } = mo.attributes;
  const [, observerId, peerId] = /\/node-(\d+)\/av\/node-(\d+)$/.exec(getAttribute(mo, 'dn')) ?? [];
  if (!observerId || !peerId || adminSt !== 'in-service' || apicMode !== 'active') return [];
  return [{ observerId, peerId, isAvailable: operSt === 'available', isFit: health === 'fully-fit' }];
}

/** Evaluates the health of the controller that returned these `infraWiNode` objects. */
export function evaluateHealth(objects: readonly Mo[]): ControllerHealth {
  const views = objects.flatMap(parsePeerViews);
  if (views.length === 0) return { state: 'hidden' };
  const viewsByObserver = Map.groupBy(views, ({ observerId }) => observerId);
  const countAvailable = (peerViews: PeerView[]): number => peerViews.filter(({ isAvailable }) => isAvailable).length;
  const hasMajority = (peerViews: PeerView[]): boolean => countAvailable(peerViews) > peerViews.length / 2;
  // The response does not identify its sender. A partitioned controller cannot have the majority's view of it as
  // unavailable, so an observer that the majority reports as unavailable is not the sender.
  const unavailablePeers = [...viewsByObserver.values()]
    .filter(hasMajority)
    .flatMap((peerViews) => peerViews.filter((view) => !view.isAvailable));
  for (const [observerId, peerViews] of viewsByObserver) {
    if (hasMajority(peerViews) || unavailablePeers.some(({ peerId }) => peerId === observerId)) continue;
    const detail = `it reaches only ${countAvailable(peerViews)} of the ${peerViews.length} controllers, so its responses may be stale`;
    return { state: 'partitioned', detail };
  }
  const degradedIds = [
    ...new Set(views.filter((view) => !view.isFit || !view.isAvailable).map(({ peerId }) => peerId)),
  ].sort();
  if (degradedIds.length === 0) return { state: 'fit' };
  const subject =
    degradedIds.length > 1 ? `controllers ${formatList(degradedIds)} are` : `controller ${formatList(degradedIds)} is`;
  return { state: 'degraded', detail: `APIC ${subject} not fully fit.` };
}
