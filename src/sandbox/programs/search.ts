import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export const listPathDirectories = (env: NodeJS.ProcessEnv): string[] => env.PATH?.split(delimiter) ?? [];

export function findExecutable(name: string, directories: readonly (string | undefined)[]): string | undefined {
  return directories.flatMap((directory) => (directory ? [resolve(directory, name)] : [])).find(isExecutable);
}
