import type { V1ObjectMeta } from '@kubernetes/client-node';

/** The JSON form of the client-node model `T`: each `Date` is an RFC 3339 string. */
export type Serialized<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Serialized<T[K]> } : T;

/** `T` with the properties `K` required. */
export type WithRequired<T, K extends keyof T> = T & Required<Pick<T, K>>;

/** Serialized object metadata in which `name` and the properties `K` are required. */
export type ObjectMetadata<K extends keyof V1ObjectMeta = never> = WithRequired<Serialized<V1ObjectMeta>, 'name' | K>;
