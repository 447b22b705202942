import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { TransientError, UsageError } from '../../runtime/errors.ts';
import { VERSION } from '../../runtime/version.ts';
import { type AccessOptions, withAccessOptions, withExamples } from '../../cli/options.ts';

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description('keep the NADs in sync with the fabric, logging JSON lines')
    .option('--once', 'reconcile once and exit; exit 1 if access is denied, 3 if a read or a write failed');
  withExamples(withAccessOptions(command), [
    'vmm-lite run --config input.yaml',
    'vmm-lite run --config input.yaml --once',
  ]);
  command.action(runDaemon);
}

async function runDaemon(options: AccessOptions & { once?: boolean }): Promise<void> {
  if (!options.config)
    throw new UsageError(
      'Specify the input file with --config or VMM_LITE_CONFIG; `vmm-lite provision --sample` prints one.',
    );
  // When a large plan's objects survive a garbage collection, V8 allocates those of every later plan in the old
  // generation, where garbage is collected least often.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const shutdownController = new AbortController();
  // Only the first signal is handled, so that a second one terminates the process immediately.
  for (const name of ['SIGTERM', 'SIGINT'])
    process.once(name, () => shutdownController.abort(new TransientError(`Stopped by ${name}.`)));

  const [{ loadSettings }, { createLog }, { Daemon }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../runtime/log.ts'),
    import('../../daemon/daemon.ts'),
  ]);
  const settings = loadSettings(options.config, process.env);
  const log = createLog(settings.daemon.logLevel);
  const daemon = new Daemon(settings, options, process.env, log);
  log.info(
    {
      version: VERSION,
      apic: settings.apic.hosts,
      login: settings.apic.login.kind,
      network: settings.rules.network.type,
    },
    'starting',
  );
  await (options.once ? daemon.runOnce(shutdownController.signal) : daemon.run(shutdownController.signal));
  log.info('stopped');
}
