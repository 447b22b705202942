import { type SandboxCredentials, makeCredentials } from '../../src/sandbox/apic/site.ts';
import { ControlPlane } from '../../src/sandbox/kube/control-plane.ts';
import { E2eFixture } from './e2e-fixture.ts';

/** Includes the time to install the server binaries on first use. */
export const SETUP_TIMEOUT_MS = 600_000;
const SCENARIO_TIMEOUT_MS = 150_000;

let plane: Promise<ControlPlane> | undefined;
let credentials: Promise<SandboxCredentials> | undefined;

/** Returns the control plane that all tests share, and starts it on the first call. */
export const getSharedControlPlane = () => (plane ??= ControlPlane.start({ onProgress: console.error }));
export const getSharedCredentials = () => (credentials ??= makeCredentials());

after(async () => (await plane?.catch(() => undefined))?.stop());

/** Defines a mocha test with its own `E2eFixture`. On failure, prints the last lines of each program's output. */
export function scenario(
  title: string,
  runTest: (fixture: E2eFixture) => Promise<void>,
  getControlPlane = getSharedControlPlane,
) {
  it(title, async function () {
    this.timeout(SETUP_TIMEOUT_MS);
    const fixture = await new E2eFixture(await getControlPlane(), await getSharedCredentials()).open();
    let timer;
    // Mocha's own timeout would leave the fixture open, and its daemon running during the next test.
    const timeout = new Promise((_, reject) => {
      timer = setTimeout(
        () => reject(new Error(`Scenario timed out after ${SCENARIO_TIMEOUT_MS} ms.`)),
        SCENARIO_TIMEOUT_MS,
      );
    });
    try {
      await Promise.race([runTest(fixture), timeout]);
    } catch (error) {
      for (const program of fixture.programs)
        console.error(`--- exit: ${program.exit ?? 'running'}\n${program.getLogTail(25)}`);
      throw error;
    } finally {
      clearTimeout(timer);
      await fixture.close();
    }
  });
}
