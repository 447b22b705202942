import type { ReportOptions } from '../../cli/arguments.ts';
import { drawSuspension, printResult } from '../../cli/output.ts';
import { Screen } from '../../cli/screen.ts';
import { runInSession } from '../../cli/session.ts';
import { terminalOperator } from '../../cli/terminal.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { buildNadKey } from '../../model/nad.ts';
import { hasPruneApproval } from '../../model/nad-traits.ts';
import { getNadVlan } from '../../model/nad-vlan.ts';
import { type ConsumerRef, toConsumerRef, deduplicateWorkloads } from '../../model/consumer-refs.ts';
import { formatConsumers } from '../../model/usage.ts';
import { formatCount } from '../../observe/messages.ts';
import type { WriteSuspension } from '../../observe/dry-run.ts';
import { requireNamespace } from '../../observe/namespace.ts';
import { combineErrors, RejectedError, TransientError, UsageError } from '../../runtime/errors.ts';
import { type Approval, approveDeletions, findPruneCandidates, type PruneCandidate } from './prune.ts';

export interface PruneOptions extends ReportOptions {
  namespace?: string;
  yes?: true;
  dryRun?: true;
}

interface PruneEntry {
  namespace: string;
  name: string;
  /** The EPG's DN. */
  epg: string;
  aaep: string;
  vlan: number | undefined;
  reason: string;
  passesTo?: string;
  state: 'unused' | 'in-use' | Approval['state'];
  users: ConsumerRef[];
}

interface PruneListing {
  nads: PruneEntry[];
  hold: WriteSuspension | undefined;
}

const getEntryState = ({ nad, consumers }: PruneCandidate): PruneEntry['state'] =>
  consumers.length > 0 ? 'in-use' : hasPruneApproval(nad) ? 'approved' : 'unused';

function toEntry(orphan: PruneCandidate, approval: Approval | undefined): PruneEntry {
  const { nad, reason, passesTo, consumers } = orphan;
  const state = approval?.state ?? getEntryState(orphan);
  const { namespace, name, owner } = nad;
  return {
    namespace,
    name,
    ...owner,
    vlan: getNadVlan(nad),
    reason,
    passesTo,
    state,
    users: consumers.map(toConsumerRef),
  };
}

export function runPrune(options: PruneOptions): Promise<void> {
  return runInSession(options, async (source) => {
    if (options.namespace) await requireNamespace(source, options.namespace);
    const { candidates, suspension } = await findPruneCandidates(source, options.namespace);
    const buildListing = (approvals?: Map<string, Approval>): PruneListing => ({
      nads: candidates.map((orphan) => toEntry(orphan, approvals?.get(orphan.nad.key))),
      hold: suspension,
    });
    const unused = candidates.filter((orphan) => getEntryState(orphan) === 'unused');
    if (unused.length === 0 || options.dryRun) return printResult(options.output, buildListing(), renderListing);
    if (!options.yes) {
      if (!process.stdin.isTTY) {
        printResult(options.output, buildListing(), renderListing);
        throw new UsageError(
          'stdin is not a terminal, so confirmation is not possible and nothing was approved. Use --yes or --dry-run.',
        );
      }
      await confirmDeletion(buildListing(), unused.length);
    }
    const approvals = await approveDeletions(source, unused);
    printResult(options.output, buildListing(approvals), renderListing);
    const errors = [...approvals].flatMap(([key, approval]) => {
      if (approval.state === 'failed') return approval.error;
      return approval.state === 'changed' ? new TransientError(`${key} has changed. Run vmm-lite prune again.`) : [];
    });
    if (errors.length > 0) throw combineErrors(errors);
  });
}

/** Writes to stderr, so that the list is visible when stdout is redirected. */
async function confirmDeletion(listing: PruneListing, count: number): Promise<void> {
  const screen = new Screen(process.stderr, process.env);
  renderListing(screen, listing);
  process.stderr.write(screen.text);
  const message = `Let the daemon delete the ${formatCount(count, 'unused NAD')}?`;
  if (!(await terminalOperator.confirm(message))) throw new RejectedError('Nothing was approved.');
}

function renderListing(screen: Screen, { nads, hold }: PruneListing): void {
  if (nads.length === 0) return screen.addText('No NAD is orphaned.');
  screen.addTable(
    ['NAD', 'EPG', 'VLAN', 'REASON', 'STATE'],
    nads.map(({ namespace, name, epg, vlan, reason, passesTo, state, users }) => ({
      cells: [buildNadKey(namespace, name), formatEpgLabel(epg), String(vlan ?? '-'), reason, state],
      notes: [
        ...(users.length > 0 ? [{ text: `kept for ${formatConsumers(deduplicateWorkloads(users))}` }] : []),
        ...(passesTo ? [{ text: `it will be rebound to AAEP ${passesTo} instead of being deleted` }] : []),
      ],
    })),
  );
  screen.addBlankLine();
  const countByState = (expectedState: PruneEntry['state']): number =>
    nads.filter(({ state }) => state === expectedState).length;
  screen.addText(
    `${countByState('approved')} approved, ${countByState('unused')} unused, ${countByState('in-use')} in use.`,
    '',
    'bold',
  );
  if (countByState('approved') > 0)
    screen.addText('The daemon deletes an approved NAD if it is still orphaned and unused.');
  if (hold) drawSuspension(screen, hold);
}
