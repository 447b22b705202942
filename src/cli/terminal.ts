import type { UserTerminal } from '../install/terminal.ts';
import { escapeUnprintableLines } from '../runtime/text.ts';

type Prompt<T> = (
  question: { message: string; default: false },
  streams: { output: NodeJS.WritableStream },
) => Promise<T>;

const SIGINT_EXIT_CODE = 130;

async function promptUser<T>(message: string, load: () => Promise<{ default: Prompt<T> }>): Promise<T | undefined> {
  if (!process.stdin.isTTY) return undefined;
  const { default: prompt } = await load();
  try {
    return await prompt({ message, default: false }, { output: process.stderr });
  } catch (error) {
    if (error instanceof Error && error.name === 'ExitPromptError') process.exit(SIGINT_EXIT_CODE);
    throw error;
  }
}

/** Writes to stderr, because stdout may contain the manifests. */
export const terminalOperator: UserTerminal = {
  printInfo: (message) => console.error(escapeUnprintableLines(message)),
  warn: (message) => console.error(`Warning: ${escapeUnprintableLines(message)}`),
  confirm: (question) => promptUser(question, () => import('@inquirer/confirm')),
  promptSecret: (question) => promptUser(question, () => import('@inquirer/password')),
};
