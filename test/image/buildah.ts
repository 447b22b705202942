import { chmodSync, cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../../src/sandbox/programs/find.ts';
import { findExecutable, listPathDirectories } from '../../src/sandbox/programs/search.ts';
import { Workspace } from '../../src/sandbox/workspace.ts';
import { installWithApt } from '../support/apt.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BASE_IMAGE = 'localhost/node-stand-in:24';

/** Builds and runs the image in a private store, without a container engine or a registry. Requires root. */
export class Image {
  readonly workspace = new Workspace();
  /** The OCI configuration: `Entrypoint`, `Env`, `Labels`, `User`. */
  config;
  /** The directory of the image's root filesystem. */
  root!: string;

  async build(buildArgs: Record<string, string>) {
    if (process.platform !== 'linux' || process.getuid() !== 0) throw new Error('The image test needs root, on Linux.');
    if (!findExecutable('buildah', listPathDirectories(process.env))) installWithApt('buildah');
    const node = await findProgram('node', { onProgress: console.error });
    const { cache, registry } = await this.#fillNpmCache(node);
    await this.#buildBaseImage(node, registry);
    const args = Object.entries({ NODE_IMAGE: BASE_IMAGE, ...buildArgs }).map(
      (pair) => `--build-arg=${pair.join('=')}`,
    );
    await this.#runBuildah('build', '--pull-never', ...args, `--volume=${cache}:/root/.npm`, '--tag=vmm-lite', ROOT);
    this.config = JSON.parse(await this.#runBuildah('inspect', '--type=image', 'vmm-lite')).OCIv1.config;
    this.root = await this.#runBuildah('mount', await this.#runBuildah('from', '--pull-never', 'vmm-lite'));
  }

  /** Saves `image` to `file` in the format that `ctr images import` accepts. */
  async save(file: string, name: string, image = 'vmm-lite') {
    await this.#runBuildah('push', image, `docker-archive:${file}:${name}`);
  }

  /** Saves a pause image, which a container runtime requires to keep each pod's namespaces alive. */
  async savePause(file: string, name: string, staticBusybox: string) {
    const container = await this.#runBuildah('from', 'scratch');
    await this.#runBuildah('copy', container, staticBusybox, '/busybox');
    await this.#runBuildah('config', '--entrypoint=["/busybox","sleep","1000000"]', '--user=65535', container);
    await this.#runBuildah('commit', '--rm', container, 'pause');
    await this.save(file, name, 'pause');
  }

  /** Writes `content` to `path` in place of a volume mount, readable by the root group. */
  mount(path: string, content: string) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), content, { mode: 0o440 });
  }

  /** Starts `command` with the image's environment, in a mount namespace where the image's files are read-only. */
  start(user: string, command: string[], extraEnv: Record<string, string> = {}) {
    const variables = [...this.config.Env, ...Object.entries(extraEnv).map((pair) => pair.join('='))];
    const chrootScript = `mount --bind -o ro "$0" "$0" && mount --rbind /proc "$0/proc" && exec chroot --userspec=${user} "$0" "$@"`;
    const innerCommand = ['/usr/bin/env', '-i', ...variables, ...command];
    return this.workspace.spawn('unshare', ['--mount', 'sh', '-c', chrootScript, this.root, ...innerCommand]);
  }

  async #runBuildah(...args: string[]) {
    const store = ['--root', this.workspace.path('store'), '--runroot', this.workspace.path('run')];
    const env = { PATH: process.env.PATH, HOME: this.workspace.dir, BUILDAH_ISOLATION: 'chroot' };
    return (await this.workspace.run('buildah', [...store, '--storage-driver=vfs', ...args], { env })).trim();
  }

  /** Fills the npm cache, so that the build needs neither network access nor this machine's npm settings. */
  async #fillNpmCache(node: string) {
    const cwd = this.workspace.path('packages');
    for (const name of ['package.json', 'package-lock.json']) cpSync(join(ROOT, name), join(cwd, name));
    const runNpm = async (...args: string[]) =>
      (await this.workspace.run(node, [join(dirname(node), 'npm'), ...args, '--prefix', cwd], { cwd })).trim();
    await runNpm('ci', '--ignore-scripts', '--prefer-offline', '--no-audit');
    return { cache: await runNpm('config', 'get', 'cache'), registry: await runNpm('config', 'get', 'registry') };
  }

  /** Builds a substitute for the official Node image: conda-forge's Node 26 and npm, with this machine's shell and C library. */
  async #buildBaseImage(node: string, registry: string) {
    const prefix = dirname(dirname(node));
    const container = await this.#runBuildah('from', 'scratch');
    const root = await this.#runBuildah('mount', container);
    const programs = [node, '/bin/sh', '/usr/bin/env'];
    const libraries = (await this.workspace.run('ldd', programs)).match(/\/\S+(?= \(0x)/g).map(normalize);
    for (const path of new Set([...programs, ...libraries, join(prefix, 'lib/node_modules/npm')]))
      cpSync(path, join(root, path.replace(prefix, '/usr/local')), { recursive: true, dereference: true });
    symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
    for (const directory of ['tmp', 'root', 'proc']) mkdirSync(join(root, directory));
    chmodSync(join(root, 'tmp'), 0o1777);
    const env = [
      'PATH=/usr/local/bin:/usr/bin:/bin',
      'HOME=/root',
      'npm_config_offline=true',
      `npm_config_registry=${registry}`,
    ];
    await this.#runBuildah('config', ...env.map((variable) => `--env=${variable}`), container);
    await this.#runBuildah('commit', '--rm', container, BASE_IMAGE);
  }
}
