const REPORT_INTERVAL_MS = 5000;

/** Prints the current step to stderr, and then the elapsed time every `REPORT_INTERVAL_MS`. */
export class DemoProgress {
  #timer?: NodeJS.Timeout;

  readonly report = (message: string): void => {
    this.end();
    console.error(`${message}...`);
    const startedAt = performance.now();
    const printElapsed = (): void =>
      console.error(`  still running after ${Math.round((performance.now() - startedAt) / 1000)} s`);
    this.#timer = setInterval(printElapsed, REPORT_INTERVAL_MS);
  };

  end(): void {
    clearInterval(this.#timer);
  }
}
