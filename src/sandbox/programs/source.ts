import type { Workspace } from '../workspace.ts';

export interface InstallContext {
  env: NodeJS.ProcessEnv;
  onProgress: (message: string) => void;
  signal?: AbortSignal;
}

/** A source from which programs can be installed. */
export interface ProgramSource {
  label: string;
  /** The name of its subdirectory in the cache. */
  directoryName: string;
  /** Creates `prefix`, with the programs in its `bin`. The caller then moves it to `target`. */
  install(prefix: string, staging: Workspace, context: InstallContext, target?: string): Promise<void>;
}
