import { readFileSync } from 'node:fs';
import type { Child } from '../../src/sandbox/child.ts';
import { readResidentMiB } from '../support/processes.ts';

/** Returns a running process's peak memory and CPU time. CPU time is available only on Linux. */
export function readResourceUsage({ process: { pid } }: Child) {
  const stat = process.platform === 'linux' ? readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ') : [];
  return { peakMiB: readResidentMiB(pid, 'peak'), cpuSeconds: (Number(stat[11]) + Number(stat[12])) / 100 };
}
