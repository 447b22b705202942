const INITIAL_DELAY_MS = 2000;
const REDRAW_INTERVAL_MS = 250;
const CLEAR_LINE = '\r\u001b[K';

type Stream = Pick<NodeJS.WriteStream, 'isTTY' | 'write'>;

/** A terminal status line with the number of objects read. It appears after `INITIAL_DELAY_MS`. */
export class ReadProgress {
  readonly #startedAt = Date.now();
  #objectCount = 0;
  #isVisible = false;
  readonly stream: Stream;
  readonly env: NodeJS.ProcessEnv;

  constructor(stream: Stream, env: NodeJS.ProcessEnv) {
    this.stream = stream;
    this.env = env;
  }

  readonly onRead = (count: number): void => void (this.#objectCount += count);

  /** Clears the line before the result of `promise` is returned, so that it never mixes with a command's output. */
  readonly showProgress = async <T>(promise: Promise<T>): Promise<T> => {
    if (!this.stream.isTTY || this.env.TERM === 'dumb') return promise;
    const timer = setInterval(() => this.#draw(), REDRAW_INTERVAL_MS);
    try {
      return await promise;
    } finally {
      clearInterval(timer);
      if (this.#isVisible) this.stream.write(CLEAR_LINE);
      this.#isVisible = false;
    }
  };

  #draw(): void {
    const elapsedMs = Date.now() - this.#startedAt;
    // Before the first object arrives, a credential plugin may be prompting on this terminal.
    if (elapsedMs < INITIAL_DELAY_MS || this.#objectCount === 0) return;
    this.#isVisible = true;
    this.stream.write(
      `${CLEAR_LINE}Reading: ${this.#objectCount.toLocaleString('en')} objects, ${Math.floor(elapsedMs / 1000)} s`,
    );
  }
}
