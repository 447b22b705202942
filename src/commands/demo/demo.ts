import { constants } from 'node:os';
import { resolve } from 'node:path';
import { sleepMs } from '../../runtime/async.ts';
import { getErrorMessage, TransientError } from '../../runtime/errors.ts';
import { ApicSite, makeCredentials } from '../../sandbox/apic/site.ts';
import type { Child } from '../../sandbox/child.ts';
import type { SandboxCluster } from '../../sandbox/kube/cluster.ts';
import { ControlPlane } from '../../sandbox/kube/control-plane.ts';
import { buildNodeNetworkPolicyCrd, buildNodeNetworkStateCrd } from '../../sandbox/kube/crds.ts';
import { findProgram } from '../../sandbox/programs/find.ts';
import { waitUntil } from '../../sandbox/wait.ts';
import { saveOutput } from '../../cli/save.ts';
import { formatExampleCommands } from './example-commands.ts';
import { DemoProgress } from './progress.ts';
import { createSampleFabric } from './sample-fabric.ts';
import { SHOP_NAMESPACE, type DemoStep, buildScenario } from './scenario.ts';
import { indentOutput, readClusterView, renderClusterView, type ClusterView } from './view.ts';

const TERMINATION_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const STEP_DELAY_MS = 1500;
const POLL_INTERVAL_MS = 200;

export async function runDemo(finalAction: 'keep' | 'end', reportFile?: string): Promise<void> {
  const abortController = new AbortController();
  const { signal } = abortController;
  for (const name of TERMINATION_SIGNALS) process.on(name, () => abortController.abort(name));
  const progress = new DemoProgress();
  const options = { onProgress: progress.report, signal };
  let plane: ControlPlane | undefined;
  let site: ApicSite | undefined;
  try {
    plane = await ControlPlane.start(options);
    const kubectl = finalAction === 'keep' ? await findProgram('kubectl', options) : undefined;
    progress.report('Starting a simulated APIC and the daemon');
    site = new ApicSite(plane.workspace, await makeCredentials());
    const { daemon, runCommand, ...started } = await startDaemon(plane, site);
    const poller = new ClusterPoller(plane.cluster, daemon, signal);
    await poller.waitFor(({ status }) => status.conditions?.some((condition) => condition.status === 'True'));
    if (reportFile === undefined) {
      progress.end();
      await runScenario(buildScenario(site.fabric, plane.cluster), poller, runCommand);
    } else {
      progress.report('Creating several tenants, their VMs and a few faults');
      await createSampleFabric(site.fabric, plane.cluster, (predicate) => poller.waitFor(predicate));
      const page = await runCommand(['report', '--output', '-']);
      progress.end();
      // npm runs a script in the project directory, and sets INIT_CWD to the caller's working directory.
      saveOutput(resolve(process.env.INIT_CWD ?? '.', reportFile), page);
    }
    if (kubectl === undefined) return console.log('\nThe demo is complete. Use --keep to leave the sandbox running.');
    const initialView = await readClusterView(plane.cluster);
    console.log(
      `\nTry these commands in another terminal:\n\n${formatExampleCommands({ site, kubectl, kubeconfig: plane.kubeconfig, ...started })}`,
    );
    console.log('\nChanges are printed here. Ctrl-C stops the sandbox and deletes its files.');
    await poller.showChanges(initialView);
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = 128 + constants.signals[signal.reason as NodeJS.Signals];
  } finally {
    progress.end();
    await plane?.stop();
    await site?.stop();
  }
}

type CommandRunner = (args: string[]) => Promise<string>;

async function runScenario(steps: DemoStep[], poller: ClusterPoller, runCommand: CommandRunner): Promise<void> {
  const { cluster, signal } = poller;
  console.log('\nThe daemon is running, and monitors the AAEP Rack1.');
  for (const [index, step] of steps.entries()) {
    if (process.stdout.isTTY) await sleepMs(STEP_DELAY_MS, signal);
    signal.throwIfAborted();
    console.log(`\n${index + 1}. ${step.text}`);
    await step.applyChange(await readClusterView(cluster));
    const view = await poller.waitFor((view) => step.isDone(view));
    const { command } = step;
    console.log(
      command ? indentOutput(`$ vmm-lite ${command.join(' ')}\n${await runCommand(command)}`) : renderClusterView(view),
    );
  }
}

/** Starts this program's `run` command as a child process, without the user's environment. */
async function startDaemon(
  plane: ControlPlane,
  site: ApicSite,
): Promise<{ daemon: Child; runCommand: CommandRunner; inputFile: string; selfCommand: string[] }> {
  site.fabric.addAaep('Rack1');
  await site.addController();
  await plane.cluster.createNamespace(SHOP_NAMESPACE);
  await Promise.all(
    [buildNodeNetworkStateCrd(), buildNodeNetworkPolicyCrd()].map((crd) => plane.cluster.installCrd(crd)),
  );
  await plane.cluster.setMonitoredAaeps('Rack1');
  // With the default check_schedule, the warning for a fixed fault could persist for five minutes.
  const inputFile = site.writeInput({ daemon: { check_schedule: '*/2 * * * * *' } });
  const script = process.argv.slice(1, 2);
  const env = { KUBECONFIG: plane.kubeconfig };
  const spawnCommand = (args: string[]): Child =>
    plane.workspace.spawn(process.execPath, [...script, ...args, '--config', inputFile], { env });
  const runCommand: CommandRunner = async (args) => {
    const command = spawnCommand(args);
    // `trace` exits with 1 when it finds a fault, and its output is still valid.
    if ((await command.exited) === 0 || (command.exit === 1 && command.stdout)) return command.stdout;
    throw new TransientError(`vmm-lite ${args.join(' ')} exited with ${command.exit}:\n${command.getLogTail()}`);
  };
  return { daemon: spawnCommand(['run']), runCommand, inputFile, selfCommand: [process.execPath, ...script] };
}

/** Polls the cluster, and throws if the daemon exits. */
class ClusterPoller {
  readonly cluster: SandboxCluster;
  readonly daemon: Child;
  readonly signal: AbortSignal;

  constructor(cluster: SandboxCluster, daemon: Child, signal: AbortSignal) {
    this.cluster = cluster;
    this.daemon = daemon;
    this.signal = signal;
  }

  async waitFor(predicate: (view: ClusterView) => unknown, seconds?: number): Promise<ClusterView> {
    const pollView = async (): Promise<ClusterView | undefined> => {
      if (this.daemon.exit !== undefined) throw new Error(`The daemon exited with ${this.daemon.exit}.`);
      const view = await readClusterView(this.cluster);
      return predicate(view) ? view : undefined;
    };
    try {
      return await waitUntil(pollView, 'the daemon', { seconds, intervalMs: POLL_INTERVAL_MS, signal: this.signal });
    } catch (cause) {
      throw new TransientError(
        `${getErrorMessage(cause)}\nLast lines of the daemon's log:\n${this.daemon.getLogTail()}`,
        {
          cause,
        },
      );
    }
  }

  /** Prints the view whenever it changes, until the user stops the demo. */
  async showChanges(initialView: ClusterView): Promise<void> {
    try {
      for (let lastOutput = renderClusterView(initialView); ; console.log(`\n${lastOutput}`)) {
        lastOutput = renderClusterView(await this.waitFor((view) => renderClusterView(view) !== lastOutput, Infinity));
      }
    } catch (error) {
      if (!this.signal.aborted) throw error;
    }
  }
}
