import { explainSubject } from '../../src/commands/explain/explain.ts';
import { readInventory } from '../../src/commands/inventory/rows.ts';
import { toPlanOutput } from '../../src/commands/plan/output.ts';
import { buildReportView } from '../../src/commands/report/report.ts';
import { readStatus } from '../../src/commands/status/status.ts';
import { traceWorkload } from '../../src/commands/trace/diagnose.ts';
import type { WorkloadQuery } from '../../src/commands/trace/find.ts';
import { observeParts } from '../../src/observe/observe.ts';
import { requireValue, type ObservationSource } from '../../src/observe/source.ts';
import { ExitError } from '../../src/runtime/errors.ts';

export interface CommandQueries {
  /** DNs. */
  epgs: string[];
  workloads: WorkloadQuery[];
}

/** Returns an `ExitError` as a result, so that failures can be compared too. */
async function captureExit<T>(work: () => Promise<T>): Promise<Partial<T> & { failure?: string; exit?: number }> {
  try {
    return (await work()) as Partial<T>;
  } catch (error) {
    if (!(error instanceof ExitError)) throw error;
    return { failure: error.message, exit: error.exitCode } as Partial<T>;
  }
}

/** Returns the results of `plan`, `status`, `inventory`, `report`, `explain` and `trace` after a JSON round trip. */
export async function collectCommandResults(source: ObservationSource, { epgs, workloads }: CommandQueries) {
  const results = {
    plan: await captureExit(async () => toPlanOutput(requireValue((await observeParts(source, ['dryRun'])).dryRun))),
    status: await captureExit(() => readStatus(source)),
    inventory: await captureExit(() => readInventory(source)),
    report: await captureExit(async () => ({ ...(await buildReportView(source)), takenAt: '', metadata: [] })),
    explain: await Promise.all(epgs.map((dn) => captureExit(() => explainSubject(source, { kind: 'epg', dn })))),
    trace: await Promise.all(workloads.map((query) => captureExit(() => traceWorkload(source, query)))),
  };
  return JSON.parse(JSON.stringify(results)) as typeof results;
}

type CommandResults = Awaited<ReturnType<typeof collectCommandResults>>;

/** Reduces the results to the parts that anonymization preserves. `mapEpgDn` returns the DN to compare by. */
export function summarizeResults(
  { plan, status, inventory, report, explain, trace }: CommandResults,
  mapEpgDn = (dn: string) => dn,
) {
  const summarizeChecks = (checks: { check: string; result: string; reason?: string }[] = []) =>
    checks.map(({ check, result, reason }) => `${check} ${result} ${reason}`).sort();
  return {
    exits: [plan, status, inventory, ...explain, ...trace].map(({ exit }) => exit),
    actions: (plan.hold ?? plan).actions
      ?.map(
        (action) =>
          `${mapEpgDn(action.epg)} ${action.action} ${action.reason} ${action.changes.map(({ field }) => field)}`,
      )
      .sort(),
    problems: plan.problems?.map((problem) => `${mapEpgDn(problem.epg)} ${problem.reason}`).sort(),
    listNodeWrites: plan.nodes?.length,
    issues: report.issues?.map(({ state, reason, cases }) => `${state} ${reason} ${cases.length}`).sort(),
    monitor: status.monitor?.state,
    nads: status.nads
      ?.map((nad) =>
        [mapEpgDn(nad.epg), nad.vlan, nad.state, nad.reason, nad.users?.length, nad.differences?.length].join(),
      )
      .sort(),
    inventory: inventory.interfaces
      ?.map((row) => [mapEpgDn(row.epg), row.kind, row.addresses.length, row.paths?.length].join())
      .sort(),
    explain: explain.map(({ checks }) => summarizeChecks(checks)),
    trace: trace.map(({ interfaces }) => interfaces?.map(({ checks }) => summarizeChecks(checks))),
  };
}
