// Prints the directory that contains a program such as kube-apiserver, installing it first if necessary.
import { dirname } from 'node:path';
import { findProgram, type Program } from '../src/sandbox/programs/find.ts';

console.log(dirname(await findProgram(process.argv[2] as Program, { onProgress: console.error })));
