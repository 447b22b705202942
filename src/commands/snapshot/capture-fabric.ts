import { ApicError } from '../../apic/response.ts';
import { APIC_CLASSES } from '../../catalog/catalog.ts';
import type { ApicClass } from '../../catalog/entry.ts';
import * as catalog from '../../catalog/fabric.ts';
import { getCustomNameAnnotationKey, getNamespaceAnnotationKey } from '../../model/fabric.ts';
import type { ApicObjects, FlatObject } from '../../observe/apic-objects.ts';
import { readEndpointObjects } from '../../observe/endpoints.ts';
import { containsKey, isSimilarKey } from '../../observe/near-misses.ts';
import type { ApicRead } from '../../observe/snapshot/format.ts';
import type { FabricSource } from '../../observe/source.ts';
import { mapBounded } from '../../runtime/async.ts';
import { captureFailure } from './failure.ts';

const { AAEP, AAEP_DOMAIN, ANNOTATION, DOMAIN_POOL, POLICY_TAG, TAG } = catalog;
const ENDPOINT_CLASSES = [catalog.ENDPOINT, catalog.ENDPOINT_PATH, catalog.ENDPOINT_ADDRESS];
const READ_CONCURRENCY = 4;

/**
 * Redacts third-party annotations and tags. vmm-lite's two annotations are kept. Of one that `explain` reports as a
 * misspelling, only the key is kept. The `annotation` property is reduced to vmm-lite's key, if it contains it.
 */
function redactAnnotations(object: FlatObject, identifier: string): FlatObject[] {
  const ownKey = getNamespaceAnnotationKey(identifier);
  const { cls, attributes } = object;
  const { dn, key = '', name = '' } = attributes;
  if (cls === TAG.cls && !containsKey(name, ownKey)) return [];
  if (
    cls === POLICY_TAG.cls ||
    (cls === ANNOTATION.cls && key !== ownKey && key !== getCustomNameAnnotationKey(identifier))
  )
    return isSimilarKey(key, ownKey) ? [{ cls, attributes: { dn, key } }] : [];
  if (attributes.annotation === undefined) return [object];
  const { annotation, ...otherAttributes } = attributes;
  return [
    { cls, attributes: containsKey(annotation, ownKey) ? { ...otherAttributes, annotation: ownKey } : otherAttributes },
  ];
}

/** Reads every class of the catalog completely, except endpoints: those not in `macs` belong to third parties. */
export async function captureFabric(
  fabric: FabricSource,
  identifier: string,
  macs: Promise<Iterable<string>> | Iterable<string>,
): Promise<ApicRead[]> {
  const captureRead = async (entries: readonly ApicClass[], read: () => Promise<ApicObjects[]>): Promise<ApicRead> => {
    const classes = entries.map(({ cls }) => cls);
    try {
      const objects = (await read()).flatMap((result) =>
        [...result].flatMap((object) => redactAnnotations(object, identifier)),
      );
      return { classes, objects };
    } catch (error) {
      if (!(error instanceof ApicError)) throw error;
      return { classes, objects: [], failure: { fault: error.fault, ...captureFailure(error) } };
    }
  };
  const captureClass = (entry: ApicClass): Promise<ApicRead> =>
    captureRead([entry], async () => [await fabric.read(entry)]);

  const aaepRead = await captureClass(AAEP);
  // Each further request would time out again, or count as another failed login.
  if (aaepRead.failure && ['unreachable', 'untrusted', 'denied'].includes(aaepRead.failure.fault))
    return [{ ...aaepRead, classes: APIC_CLASSES.map(({ cls }) => cls) }];

  // Domains have many classes, so each is read by its DN.
  const readDomains = async (): Promise<ApicObjects[]> => {
    const dns = new Set((await fabric.read(AAEP_DOMAIN)).listByClass(AAEP_DOMAIN).flatMap(({ tDn }) => tDn ?? []));
    return mapBounded([...dns], READ_CONCURRENCY, (dn) => fabric.readSubtree(dn, [DOMAIN_POOL], { depth: 'children' }));
  };
  const specialClasses: readonly ApicClass[] = [AAEP, DOMAIN_POOL, ...ENDPOINT_CLASSES];
  const regularClasses = APIC_CLASSES.filter((entry) => !specialClasses.includes(entry));
  return [
    aaepRead,
    ...(await mapBounded(regularClasses, READ_CONCURRENCY, captureClass)),
    await captureRead([DOMAIN_POOL], readDomains),
    await captureRead(ENDPOINT_CLASSES, async () => [await readEndpointObjects(fabric, await macs)]),
  ];
}
