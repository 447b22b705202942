// APIC cannot rename an EPG, so a team replaces it. The replacement, or successor, counts as the NAD's own EPG.
import { evaluateAllowRules } from '../../model/allow.ts';
import { isInSameProfile } from '../../model/dn.ts';
import { parseNamespaceList } from '../../model/namespace.ts';
import { getAllowRules } from '../candidates.ts';
import type { PlanInput } from '../types.ts';
import type { RestrictionRequest } from './request.ts';

/** `unconfirmed` means that `epg` is not known to be published to the namespace, and was not read in this reconcile. */
export type SuccessorState = 'successor' | 'unrelated' | 'unconfirmed';

/** Evaluates whether `epg` is a successor for the NAD of `request`, whose own EPG owns the VLAN nowhere. */
export function evaluateSuccessor(
  { fabric, fresh, monitor, namespaces }: PlanInput,
  { owner, namespace }: RestrictionRequest,
  epg: string,
): SuccessorState {
  if (!isInSameProfile(epg, owner.epg)) return 'unrelated';
  const [view, allow] = [fabric.epgs.get(epg), getAllowRules(monitor)];
  const annotation = view?.isVisible ? view.namespace : undefined;
  if (annotation === undefined || !parseNamespaceList(annotation).valid.includes(namespace))
    return fresh.epgs.has(epg) ? 'unrelated' : 'unconfirmed';
  if (allow === 'unreadable') return 'unconfirmed';
  return evaluateAllowRules({ allow }, epg, namespace, namespaces.get(namespace)?.labels).allowed
    ? 'successor'
    : 'unrelated';
}
