import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import axios from 'axios';
import { parse } from 'yaml';
import * as z from 'zod';
import type { InstallContext, ProgramSource } from './source.ts';

const INDEX_URL = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
/** The release that the sandbox's flags are tested with. If the index lacks it, the newest release is used. */
const PREFERRED_VERSION_PREFIX = 'v1.34.';
const TIMEOUT_MS = 30_000;

const Archive = z.object({ hash: z.string(), selfLink: z.string() });
const Index = z.object({ releases: z.record(z.string(), z.record(z.string(), Archive)) });
type Archive = z.infer<typeof Archive>;

export const getEnvtestPlatform = (): string =>
  `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

async function chooseArchive({ env, signal }: InstallContext): Promise<Archive> {
  const url = env.VMM_LITE_ENVTEST_INDEX ?? INDEX_URL;
  const { data } = await axios.get<string>(url, { responseType: 'text', timeout: TIMEOUT_MS, signal });
  const index = Index.safeParse(parse(data));
  if (!index.success) throw new Error(`${url} is not an index of envtest releases`);
  const newestFirst = Object.entries(index.data.releases)
    .filter(([version]) => /^v\d+\.\d+\.\d+$/.test(version))
    .sort(([a], [b]) => b.localeCompare(a, 'en', { numeric: true }))
    .map(([version, files]) => ({ version, archive: files[`envtest-${version}-${getEnvtestPlatform()}.tar.gz`] }))
    .filter(({ archive }) => archive);
  const { archive } =
    newestFirst.find(({ version }) => version.startsWith(PREFERRED_VERSION_PREFIX)) ?? newestFirst[0] ?? {};
  if (!archive) throw new Error(`${url} has no release for ${getEnvtestPlatform()}`);
  return archive;
}

async function downloadArchive({ selfLink, hash }: Archive, file: string, signal?: AbortSignal): Promise<void> {
  const { data } = await axios.get<Readable>(selfLink, { responseType: 'stream', timeout: TIMEOUT_MS, signal });
  const checksum = createHash('sha512');
  // The axios timeout covers only the response headers.
  const stallTimer = setTimeout(() => data.destroy(new Error(`the download of ${selfLink} stalled`)), TIMEOUT_MS);
  data.on('data', (chunk: Buffer) => {
    checksum.update(chunk);
    stallTimer.refresh();
  });
  await pipeline(data, createWriteStream(file), { signal }).finally(() => clearTimeout(stallTimer));
  if (checksum.digest('hex') !== hash) throw new Error(`${selfLink} does not match its SHA-512 sum`);
}

/** The Kubernetes project's own builds of etcd, kube-apiserver and kubectl. */
export const envtestSource: ProgramSource = {
  label: 'the envtest releases',
  directoryName: 'envtest',
  async install(prefix, staging, context) {
    const { env, onProgress, signal } = context;
    const archive = await chooseArchive(context);
    onProgress(`Downloading ${archive.selfLink}`);
    await downloadArchive(archive, staging.path('envtest.tar.gz'), signal);
    await staging.run('tar', ['-xzf', 'envtest.tar.gz'], { env, cwd: staging.dir }, signal);
    await mkdir(prefix);
    await rename(staging.path('controller-tools/envtest'), join(prefix, 'bin'));
  },
};
