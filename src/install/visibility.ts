import { createMalformedError } from '../apic/response.ts';
import { type ApicClient, buildClassPageRequest } from '../apic/client.ts';
import { AAEP_CLASS, ANNOTATION_CLASS, BINDING_CLASS, buildAnnotationFilter } from '../apic/queries.ts';
import type { Query } from '../apic/transport.ts';
import { awaitAllThenThrow } from '../runtime/async.ts';

/** How many objects of one kind are visible to the daemon's user, and how many to the administrator. */
export interface VisibilityCount {
  kindLabel: string;
  visibleCount: number;
  adminCount: number;
}

function countObjects(client: ApicClient, className: string, filter: Query): Promise<number> {
  return client.tryHosts(async (host) => {
    const { totalCount } = await client.login.send(host, buildClassPageRequest(className, filter, 1));
    if (Number.isNaN(totalCount)) throw createMalformedError('has no totalCount');
    return totalCount;
  });
}

/** APIC silently omits objects that a user may not read, so read privileges can be verified only by comparing counts. */
export async function compareVisibility(
  user: ApicClient,
  admin: ApicClient,
  identifier: string,
): Promise<VisibilityCount[]> {
  const kinds: [string, string, Query][] = [
    ['AAEPs', AAEP_CLASS, {}],
    ['bindings', BINDING_CLASS, {}],
    ['EPGs', 'fvAEPg', {}],
    ['annotations', ANNOTATION_CLASS, buildAnnotationFilter(identifier)],
  ];
  return awaitAllThenThrow(
    kinds.map(async ([kindLabel, className, filter]) => {
      const [visibleCount, adminCount] = await awaitAllThenThrow([
        countObjects(user, className, filter),
        countObjects(admin, className, filter),
      ]);
      return { kindLabel, visibleCount, adminCount };
    }),
  );
}

export const hasNoVisibility = ({ visibleCount, adminCount }: VisibilityCount): boolean =>
  visibleCount === 0 && adminCount > 0;
export const describeVisibility = (counts: VisibilityCount[]): string =>
  counts.map(({ kindLabel, visibleCount, adminCount }) => `${visibleCount} of ${adminCount} ${kindLabel}`).join(', ');
