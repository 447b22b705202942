import type { Consumer } from '../../model/usage.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import type { ClusterReader, KubeApi } from '../access/api.ts';
import { findObject, listConsumerKind, SEARCHED_KINDS } from './kinds.ts';
import { getNetworkMapKey, ConsumerIndex } from './consumer-index.ts';

/** Returns the consumers of each NAD as of the start of the search. Throws if any kind cannot be listed. */
export async function findConsumers(api: ClusterReader, nadKeys: Iterable<string>): Promise<Map<string, Consumer[]>> {
  const index = new ConsumerIndex(new Set(nadKeys));
  await awaitAllThenThrow(
    SEARCHED_KINDS.map((kind) => listConsumerKind(api, kind, (object) => index.set(kind, object), {})),
  );
  return index.getConsumers(index.nadKeys);
}

/** Whether `consumer` itself, not a recreated object with the same name, still uses the NAD. */
export async function isStillConsumer(
  api: KubeApi,
  consumer: Consumer,
  nadKey: string,
  signal?: AbortSignal,
): Promise<boolean> {
  const object = await findObject(api, consumer.kind, `${consumer.namespace}/${consumer.name}`, signal);
  if (!object) return false;
  const index = new ConsumerIndex(new Set([nadKey]));
  index.set(consumer.kind, object);
  const mapKey = consumer.kind === 'Plan' ? getNetworkMapKey(object) : undefined;
  const networkMap = mapKey === undefined ? undefined : await findObject(api, 'NetworkMap', mapKey, signal);
  if (networkMap) index.set('NetworkMap', networkMap);
  return index.getConsumers([nadKey]).get(nadKey)?.[0]?.createdAt === consumer.createdAt;
}
