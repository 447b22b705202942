import { type CheckOutput, buildWarnOutput } from '../../checks/check.ts';
import { findSuccessor } from '../../checks/successor.ts';
import { describeSuccessor, buildMoveRemediation } from '../../model/findings/successor.ts';
import { findReadFailure } from '../../model/read-failure.ts';
import type { ManagedNad, Nad } from '../../model/nad.ts';
import { isLive, formatWorkloadRef } from '../../model/observation/workload.ts';
import { getReadValue } from '../../model/read.ts';
import { observeParts } from '../../observe/observe.ts';
import type { ObservationSource } from '../../observe/source.ts';

const MAX_PATCHES = 20;

/** For each of `nads` whose EPG was replaced, reports the successor and how to move each workload to it. */
export async function checkSuccessors(
  source: ObservationSource,
  nads: ManagedNad[],
  allNads: Nad[],
): Promise<CheckOutput[]> {
  const replacements = nads.flatMap((oldNad) => {
    const successor = findSuccessor(oldNad, allNads);
    return successor ? { oldNad, successor } : [];
  });
  if (replacements.length === 0) return [];
  const { workloads } = await observeParts(source, ['workloads']);
  const liveWorkloads = getReadValue(workloads)?.items.filter(isLive) ?? [];
  const readFailure = findReadFailure(workloads);
  const incompleteDetail = readFailure ? ` Not all of the old NAD's workloads are known: ${readFailure.cause}` : '';
  return replacements.map(({ oldNad, successor }) => {
    const moves = liveWorkloads.flatMap((workload) =>
      workload.nics.flatMap((nic) => {
        if ((nic.nextNad ?? nic.nad) !== oldNad.key) return [];
        const { text, command } = buildMoveRemediation(successor, workload, nic);
        return `${formatWorkloadRef(workload)} in ${workload.namespace}: ${text}${command ? `\n${command}` : ''}`;
      }),
    );
    const overflowLines =
      moves.length > MAX_PATCHES ? [`Then run explain again for the other ${moves.length - MAX_PATCHES}.`] : [];
    const remediationLines = [
      `Move the workloads of ${oldNad.key} to ${successor.key}.`,
      ...moves.slice(0, MAX_PATCHES),
      ...overflowLines,
    ];
    return buildWarnOutput('successor', describeSuccessor(successor) + incompleteDetail, remediationLines.join('\n'));
  });
}
