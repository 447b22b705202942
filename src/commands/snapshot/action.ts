import { isDeepStrictEqual } from 'node:util';
import type { AccessOptions } from '../../cli/options.ts';
import { printDiagnostic } from '../../cli/output.ts';
import { saveOutput } from '../../cli/save.ts';
import { runInSession, type CommandSession } from '../../cli/session.ts';
import { observeParts } from '../../observe/observe.ts';
import { encodeSnapshot } from '../../observe/snapshot/file.ts';
import { listFailureMessages, type Snapshot } from '../../observe/snapshot/format.ts';
import { createSnapshotSource } from '../../observe/snapshot/replay.ts';
import { anonymizeSnapshot, omitEndpoints } from './anonymize/anonymize.ts';
import { captureSnapshot } from './capture.ts';
import { rewriteSnapshot } from './rewrite.ts';

export interface SnapshotOptions extends AccessOptions {
  output: string;
  anonymize?: true;
  namespace?: string;
}

/** Returns the actions and problems that `plan` would report, without object names. */
async function summarizePlan(snapshot: Snapshot): Promise<string[]> {
  const { dryRun } = await observeParts(createSnapshotSource(omitEndpoints(snapshot)), ['dryRun']);
  if (dryRun.state !== 'ok') return [dryRun.state];
  const { actions, problems } = dryRun.value.plan;
  return [
    ...actions.map(({ action, reason }) => `${action} ${reason}`),
    ...problems.map(({ reason }) => reason),
  ].sort();
}

async function buildSnapshotFile(
  session: CommandSession,
  options: SnapshotOptions,
): Promise<{ file: Buffer; messages: string[] }> {
  // A snapshot from an older release may contain fields that the catalog no longer allows.
  let snapshot = session.snapshot
    ? rewriteSnapshot(session.snapshot)
    : await captureSnapshot(session, options.namespace);
  const messages = listFailureMessages(snapshot).map((failure) => `Recorded as failed: ${failure}`);
  if (options.anonymize) {
    const originalSummary = await summarizePlan(snapshot);
    snapshot = anonymizeSnapshot(snapshot);
    if (!isDeepStrictEqual(await summarizePlan(snapshot), originalSummary))
      messages.push(
        'Warning: plan gives different results with the anonymized names, so the problem may be caused by the names themselves.',
      );
  }
  return { file: await encodeSnapshot(snapshot), messages };
}

export function saveSnapshot(options: SnapshotOptions): Promise<void> {
  return runInSession(options, async (session) => {
    const { file, messages } = await session.showProgress(buildSnapshotFile(session, options));
    for (const message of messages) printDiagnostic(message);
    saveOutput(options.output, file);
  });
}
