/** Interaction with the user. Prompts resolve to undefined when there is no terminal. */
export interface UserTerminal {
  printInfo(message: string): void;
  warn(message: string): void;
  confirm(question: string): Promise<boolean | undefined>;
  promptSecret(question: string): Promise<string | undefined>;
}
