#!/usr/bin/env node
import { runProgram } from './program.ts';

// `vmm-lite status | head` closes the pipe early, so EPIPE is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

await runProgram(process.argv.slice(2));
