import type { Projection, Field, Shape } from './shape.ts';

type Properties = Readonly<Record<string, Field<string>>>;

/** An APIC object class. Each class is declared once. */
export interface ApicClass<P extends Properties = Properties> {
  cls: string;
  /** The properties that are retained in addition to the DN. */
  fields: P;
  /** A `query-target-filter` that restricts the query to the relevant objects. */
  filter?: string;
}

export const defineApicClass = <const P extends Properties>(cls: string, fields: P, filter?: string): ApicClass<P> => ({
  cls,
  fields,
  filter,
});

export type ProjectedApicObject<C extends ApicClass = ApicClass> = { dn: string } & Projection<C['fields']>;

/** Identifies the Kubernetes objects of one kind, or with `name` a single object. */
export interface ResourceRef {
  /** The API prefix and resource name, such as `/api/v1` and `pods`. */
  api: string;
  plural: string;
  namespace?: string | undefined;
  name?: string | undefined;
}

export interface ClusterKind<S extends Shape = Shape> extends ResourceRef {
  shape: S;
  isClusterScoped?: boolean;
  /** A field selector that restricts the list to the relevant objects. */
  selector?: string;
}

export const defineClusterKind = <const S extends Shape>(
  api: string,
  plural: string,
  shape: S,
  options?: Omit<ClusterKind, 'api' | 'plural' | 'shape'>,
): ClusterKind<S> => ({ api, plural, shape, ...options });

export type ProjectedClusterObject<K extends ClusterKind> = Projection<K['shape']>;

export function buildApiPath({ api, namespace, plural, name }: ResourceRef): string {
  const parts = [api, namespace && `namespaces/${namespace}`, plural, name && encodeURIComponent(name)];
  return parts.filter(Boolean).join('/');
}
