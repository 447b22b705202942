import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { ExitError } from '../runtime/errors.ts';
import { escapeUnprintableLines } from '../runtime/text.ts';
import { addDemoCommand } from './demo/command.ts';
import { addDoctorCommand } from './doctor/command.ts';
import { addExplainCommand } from './explain/command.ts';
import { addExportCommand } from './export/command.ts';
import { addPlanCommand } from './plan/command.ts';
import { addProvisionCommand } from './provision/command.ts';
import { addResolveCommand } from './resolve/command.ts';
import { addRunCommand } from './run/command.ts';
import { addStatusCommand } from './status/command.ts';
import { addPruneCommand } from './prune/command.ts';
import { addTraceCommand } from './trace/command.ts';
import { addInventoryCommand } from './inventory/command.ts';
import { addNodesCommand } from './nodes/command.ts';
import { addOnboardCommand } from './onboard/command.ts';
import { addSnapshotCommand } from './snapshot/command.ts';
import { addReportCommand } from './report/command.ts';

/** Each command.ts only declares its command and imports the implementation lazily, to minimize the startup time and memory of `run`. */
export function buildProgram(): Command {
  const program = new Command('vmm-lite')
    .description(manifest.description)
    .version(manifest.version)
    .showHelpAfterError('Add --help for the options and examples.')
    .exitOverride();
  addRunCommand(program);
  addDemoCommand(program);
  addProvisionCommand(program);
  addPlanCommand(program);
  addStatusCommand(program);
  addExplainCommand(program);
  addResolveCommand(program);
  addDoctorCommand(program);
  addExportCommand(program);
  addPruneCommand(program);
  addTraceCommand(program);
  addInventoryCommand(program);
  addNodesCommand(program);
  addOnboardCommand(program);
  addSnapshotCommand(program);
  addReportCommand(program);
  return program;
}

/** Runs one command and sets the exit code. Any error other than an `ExitError` is a bug, and is rethrown with its stack. */
export async function runProgram(args: string[]): Promise<void> {
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else if (error instanceof ExitError) {
      console.error(escapeUnprintableLines(error.message));
      process.exitCode = error.exitCode;
    } else {
      throw error;
    }
  }
}
