import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Child } from '../../src/sandbox/child.ts';
import { findExecutable } from '../../src/sandbox/programs/search.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';

const PROGRAM_DIRECTORIES = ['bin', 'sbin', 'usr/bin', 'usr/sbin'];
const LIBRARY_DIRECTORIES = ['lib/x86_64-linux-gnu', 'usr/lib/x86_64-linux-gnu'];

/**
 * User-mode Linux, which supports 802.1Q regardless of the host kernel and needs no root. It has no network link,
 * mounts the host's files read-only, and runs the scripts that are written to its workspace directory.
 */
export class Kernel {
  readonly #workspace = new Workspace();
  readonly #child: Child;
  #scriptCount = 0;

  constructor(root: string) {
    const { dir } = this.#workspace;
    const resolveInRoot = (directories: string[]) => directories.map((directory) => join(root, directory));
    const [busybox, ip, bridge, linux] = ['busybox', 'ip', 'bridge', 'linux.uml'].map((name) =>
      findExecutable(name, resolveInRoot(PROGRAM_DIRECTORIES)),
    );
    // Busybox's shell prefers its built-in ip, which supports neither VLAN filtering nor named namespaces.
    const init = `
      set -e
      '${busybox}' mount -t proc proc /proc
      mount -t sysfs sysfs /sys; mount -t tmpfs tmpfs /run
      mount -t hostfs -o '${dir}' hostfs '${dir}'
      cd '${root}'/usr/lib/uml/modules/*
      load() {
        for file in $(grep "^[^:]*/$1.ko:" modules.dep | tr -d : | xargs -n 1 | tac); do
          [ -e /sys/module/$(basename $file .ko | tr - _) ] || insmod $file $2
        done
      }
      # IPv6 would send frames of its own, and the tests count frames.
      load ipv6 disable_ipv6=1; load bridge; load 8021q; load veth
      export LD_LIBRARY_PATH='${resolveInRoot(LIBRARY_DIRECTORIES).join(':')}'
      ip() { '${ip}' "$@"; }
      bridge() { '${bridge}' "$@"; }
      inside() { name=$1; shift; nsenter --net=/run/netns/$name '${busybox}' "$@"; }
      cd '${dir}'
      set +e
      for n in $(seq 10000); do
        until [ -e $n.sh ]; do usleep 10000; done
        (set -e; . ./$n.sh) > $n.out 2>&1
        echo $? > $n.new; mv $n.new $n.exit
      done`;
    const args = ['mem=512M', 'rootfstype=hostfs', 'ro', 'con=null', 'con0=null,fd:1', `uml_dir=${dir}`];
    const command = [`init=${busybox}`, '--', 'sh', this.#workspace.write('init.sh', init)];
    this.#child = this.#workspace.spawn(linux!, [...args, ...command], { env: { HOME: dir, TMPDIR: dir } });
  }

  /** Runs `script` until its first failure. It can use busybox, `ip`, `bridge` and `inside NAMESPACE COMMAND`. */
  async tryRun(script: string) {
    const scriptNumber = ++this.#scriptCount;
    this.#workspace.write(`${scriptNumber}.sh`, script);
    const getPath = (suffix: string) => this.#workspace.path(`${scriptNumber}.${suffix}`);
    const isFinished = () => {
      if (this.#child.exit !== undefined) throw new Error(`User-mode Linux exited:\n${this.#child.getLogTail(60)}`);
      return existsSync(getPath('exit'));
    };
    await waitUntil(isFinished, `user-mode Linux to run ${script}`, { seconds: 180, intervalMs: 10 });
    return { ok: Number(readFileSync(getPath('exit'), 'utf8')) === 0, output: readFileSync(getPath('out'), 'utf8') };
  }

  async run(script: string) {
    const { ok, output } = await this.tryRun(script);
    if (!ok) throw new Error(`${script}\nfailed: ${output}`);
    return output;
  }

  /** Writes a file and returns its path, which is the same on the host and in the guest kernel. */
  write(name: string, content: string) {
    return this.#workspace.write(name, content);
  }

  stop() {
    return this.#workspace.close();
  }
}
