import { hasManagedByAnnotation, NADS, type RawNad } from '../cluster/objects/nads.ts';
import type { Resource } from '../cluster/watches/watch-cache.ts';
import { isManaged, type Nad } from '../model/nad.ts';
import type { NetworkSettings } from '../model/settings.ts';
import { KINDS } from '../plan/kinds/index.ts';

/**
 * Returns the resource definition for the daemon's NAD watch. The planner reads an unmanaged NAD's config only to
 * check whether it joins a managed localnet, so without localnets those possibly large configs are not downloaded.
 */
export function createNadResource(network: NetworkSettings): Resource<Nad, RawNad> {
  if (KINDS[network.type].sharesNetwork) return NADS;
  return {
    ...NADS,
    bodies: {
      isNeeded: hasManagedByAnnotation,
      requiresAllBodies: (nad) => isManaged(nad) && nad.link.network !== undefined,
    },
    // The same resourceVersion may be listed first without its config and then with it.
    isEquivalent: (a, b) => NADS.isEquivalent(a, b) && a.config === b.config,
  };
}
