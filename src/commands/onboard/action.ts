import type { OutputFormat } from '../../cli/arguments.ts';
import type { AccessOptions } from '../../cli/options.ts';
import { printResult, serializeResult, printDiagnostic } from '../../cli/output.ts';
import { runInSession } from '../../cli/session.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { loadExportedFabric } from '../../observe/apic-export/source.ts';
import { observeParts } from '../../observe/observe.ts';
import { type OnboardSurvey, readClusterSurvey, readFabricSurvey } from '../../observe/onboard/survey.ts';
import type { ObservationSource } from '../../observe/source.ts';
import { formatCount } from '../../observe/messages.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { RejectedError, UsageError } from '../../runtime/errors.ts';
import type { WaveChange } from './change.ts';
import { formatPlaybook } from './formats/ansible.ts';
import { buildApicBody } from './formats/apic.ts';
import { formatPlanCsv } from './formats/csv.ts';
import { listAdoptedObjects, listManualEdits, formatNac } from './formats/nac.ts';
import { drawWave } from './formats/table.ts';
import { formatTerraform } from './formats/terraform.ts';
import { readPlanFile } from './plan-file.ts';
import { describePrerequisites } from './prerequisites.ts';
import { buildWaveReport } from './report.ts';
import { planUndo, type UndoRequest } from './undo.ts';
import { buildWaveChange, planWave, type Wave, type WaveRequest } from './wave.ts';

const CHANGE_FORMATS = {
  apic: (change: WaveChange, isUndo: boolean): string => serializeResult('json', buildApicBody(change, isUndo)),
  ansible: formatPlaybook,
  terraform: formatTerraform,
  nac: formatNac,
};

/** Error messages for the output formats that do not support `--undo`. */
const UNDO_INSTRUCTIONS: Partial<Record<OnboardOptions['output'], string>> = {
  terraform:
    "To undo a wave in Terraform, remove the wave's file and apply. Its bindings stay; --unbind requires -o apic or -o ansible.",
  nac: "To undo a wave in Nexus-as-Code, delete the tag_annotations from the wave's file and apply. Removing the file also deletes its bindings and domains.",
  csv: 'A CSV plan cannot be undone. Pass it to --plan, with --undo and -o apic or -o ansible.',
};

export interface OnboardOptions extends AccessOptions, UndoRequest, Omit<WaveRequest, 'plan'> {
  output: OutputFormat | 'csv' | keyof typeof CHANGE_FORMATS;
  plan?: string;
  apicExport?: string;
  undo?: boolean;
  force?: boolean;
}

async function readSurvey(
  source: ObservationSource,
  { apicExport, aaep, config, kubeconfig, context }: OnboardOptions,
): Promise<OnboardSurvey> {
  // With --apic-export and --aaep, the default kubeconfig may be for an unrelated cluster, so only --kubeconfig or
  // --context enables cluster reads.
  const hasCluster = Boolean(!apicExport || !aaep || kubeconfig || context);
  const rules = hasCluster || config ? (await source.getConfiguration()).rules : { identifier: 'cno' };
  const fabric = await (apicExport ? loadExportedFabric(apicExport) : source.getFabric());
  const [fabricSurvey, cluster] = await awaitAllThenThrow([
    readFabricSurvey(fabric, rules),
    hasCluster ? readClusterSurvey(source) : undefined,
  ]);
  return { ...fabricSurvey, cluster };
}

function checkNacRemoval({ survey }: Wave, change: WaveChange, isForced: boolean): void {
  const objects = listAdoptedObjects(survey, change);
  for (const object of objects)
    printDiagnostic(`${isForced ? 'Warning: removing' : 'Removing'} the file would delete ${object}.`);
  if (objects.length > 0 && !isForced) {
    throw new RejectedError(
      'No file is printed, because removing it later would delete objects that it did not create. Describe them in Nexus-as-Code and apply that first, choose another format, or pass --force.',
    );
  }
}

function printWave(wave: Wave, { output, undo = false, skipBlocked, force = false }: OnboardOptions): void {
  const result = buildWaveReport(wave, output, undo);
  const blocked = new Map(
    result.epgs.flatMap(({ state, epg, reason }) => (state === 'blocked' ? [[epg, reason]] : [])),
  );
  const isRejected = skipBlocked ? blocked.size === wave.steps.length : blocked.size > 0;
  if (isRejected) process.exitCode = 1;
  if (output === 'table' || output === 'json' || output === 'yaml') return printResult(output, result, drawWave);

  for (const [epg, reason] of blocked) printDiagnostic(`Blocked: ${formatEpgLabel(epg)}: ${reason}`);
  for (const line of describePrerequisites(result)) printDiagnostic(line);
  if (output === 'csv') return void process.stdout.write(formatPlanCsv(result));
  if (isRejected) {
    const blockedCountText = formatCount(blocked.size, 'blocked EPG');
    throw new RejectedError(
      `No change is printed for a wave with ${blockedCountText}. Fix the blocking conditions${skipBlocked ? '' : ', or pass --skip-blocked'}.`,
    );
  }
  const change = buildWaveChange(wave);
  if (change.epgs.length === 0) printDiagnostic('APIC needs no change.');
  if (output === 'nac') {
    checkNacRemoval(wave, change, force);
    for (const line of listManualEdits(change)) printDiagnostic(line);
  }
  process.stdout.write(CHANGE_FORMATS[output](change, undo));
}

function validateOptions(options: OnboardOptions): void {
  const { vmmDomain, epg, plan, wave, namespace, bindOnly, undo, unbind, output } = options;
  if (wave && !plan) throw new UsageError('--wave selects rows of a plan, so it requires --plan.');
  if (!bindOnly && !plan) {
    if (!vmmDomain && !epg) throw new UsageError('Choose the EPGs with --vmm-domain, --epg or --plan.');
    if (!namespace) throw new UsageError("Specify the VMs' target namespace with --namespace or in a --plan.");
  }
  if (unbind && !undo) throw new UsageError('--unbind requires --undo.');
  if (undo && UNDO_INSTRUCTIONS[output]) throw new UsageError(UNDO_INSTRUCTIONS[output]);
  if (undo && bindOnly && !unbind)
    throw new UsageError('--bind-only changes no annotation, so its --undo requires --unbind.');
}

export async function showWave(options: OnboardOptions): Promise<void> {
  validateOptions(options);
  const plan = options.plan === undefined ? undefined : await readPlanFile(options.plan);
  return runInSession(options, async (source) => {
    const wave = planWave(await readSurvey(source, options), { ...options, plan });
    printWave(
      options.undo ? await planUndo(wave, options, async () => (await observeParts(source, ['users'])).users) : wave,
      options,
    );
  });
}
