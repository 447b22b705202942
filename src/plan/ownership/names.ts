import type { Binding } from '../../model/fabric.ts';
import { isHashedName, KEY, type ManagedNad, buildHashedNadName, buildReadableNadName } from '../../model/nad.ts';
import type { PlanMemo } from '../memo.ts';
import type { Candidate } from '../types.ts';

const buildHashedName = ({ epg, aaep }: Binding): string => buildHashedNadName(epg, aaep);
const buildReadableName = ({ epg }: Binding, customName: string | undefined): string =>
  buildReadableNadName(epg, customName);

export const getHashedName = (memo: PlanMemo, binding: Binding): string => memo.call(buildHashedName, binding);

export const getReadableName = (memo: PlanMemo, { binding, epg }: Candidate): string =>
  memo.call(buildReadableName, binding, epg?.isVisible ? epg.customName : undefined);

/** Returns the AAEP of the binding for which the NAD was created. */
export const getOriginalAaep = ({ annotations, owner }: ManagedNad): string =>
  annotations[KEY.reboundFrom] ?? owner.aaep;

/** Whether `nad` has been, or is being, rebound to `binding` from another AAEP. */
export const isRebound = (memo: PlanMemo, nad: ManagedNad, binding: Binding): boolean =>
  getOriginalAaep(nad) !== binding.aaep && nad.name !== getHashedName(memo, binding);

/** Whether `nad` has the hashed name of the EPG's binding on another AAEP, which reclaims it if it is recreated. */
export const isReclaimable = (memo: PlanMemo, nad: ManagedNad, binding: Binding): boolean =>
  isRebound(memo, nad, binding) && isHashedName(nad.name);
