import { isDeepStrictEqual } from 'node:util';
import type { Namespace } from '../../model/namespace.ts';
import type { Resource } from '../watches/watch-cache.ts';

export const NAMESPACES: Resource<Namespace> = {
  ref: { api: '/api/v1', plural: 'namespaces' },
  metadataOnly: true,
  parse: ({ metadata }) => ({
    phase: metadata.deletionTimestamp ? 'terminating' : 'active',
    labels: metadata.labels ?? {},
  }),
  isEquivalent: isDeepStrictEqual,
};
