// Small Linux images have no `ps`, and macOS has no /proc.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

const runPs = (...args: string[]) => execFileSync('ps', args, { encoding: 'utf8' });

function listCommandLines() {
  if (process.platform !== 'linux') return runPs('-A', '-ww', '-o', 'args=').split('\n');
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
      } catch {
        // The process exited after /proc was listed.
        return [];
      }
    });
}

/** Returns the files in `directory`, and the command lines of the processes whose arguments contain it. */
export const findLeakedResources = (directory: string) => [
  ...readdirSync(directory),
  ...listCommandLines().filter((line) => line.includes(directory)),
];

/** Outside Linux no peak is available, so the current resident size is returned for both values of `statistic`. */
export function readResidentMiB(pid: number, statistic: 'now' | 'peak' = 'now') {
  const field = statistic === 'peak' ? /VmHWM:\s*(\d+)/ : /VmRSS:\s*(\d+)/;
  const kib =
    process.platform === 'linux'
      ? field.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]
      : runPs('-o', 'rss=', '-p', String(pid));
  return Math.round(Number(kib) / 1024);
}
