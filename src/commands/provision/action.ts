import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { terminalOperator as terminal } from '../../cli/terminal.ts';
import { apicHost } from '../../config/addresses.ts';
import { createDirectoryStore, readStream } from '../../config/files.ts';
import type { ConfigOrigin } from '../../config/input.ts';
import { type Configuration, createFileOrigin } from '../../config/load.ts';
import { PIN_FILE } from '../../config/pins.ts';
import { type Provisioning, isImage, readProvisioning } from '../../config/provisioning.ts';
import { parseInteger } from '../../config/scalars.ts';
import {
  type AdminCredentials,
  confirmUninstall,
  fetchCertificates,
  runInstall,
  printApicUser,
  setUpApicOnly,
  runUninstall,
} from '../../install/provision.ts';
import { buildSampleInput } from '../../install/sample.ts';
import { parseFingerprint } from '../../install/trust.ts';
import { PRIVATE_FILE_MODE, PUBLIC_FILE_MODE, createFile, replaceFile } from '../../install/write.ts';
import { UsageError } from '../../runtime/errors.ts';

export interface ProvisionOptions {
  sample?: true;
  fetchCerts?: true;
  apic?: true;
  apicOnly?: true;
  printApic?: true;
  delete?: true;
  apicOobmIp?: string;
  timeout?: string;
  config?: string;
  output?: string;
  username?: string;
  password?: string;
  image?: string;
  acceptFingerprint?: string[];
}

const STANDARD_STREAM = '-';
/** Other commands accept these after `-o`. Here `-o` is a file path, so a format name is probably a usage error. */
const FORMAT_NAME = /^(json|yaml|table)$/i;
const MAX_TIMEOUT_SECONDS = 86_400;

export async function runProvision(options: ProvisionOptions, version: string): Promise<void> {
  const { output = STANDARD_STREAM } = options;
  if (FORMAT_NAME.test(output)) {
    throw new UsageError(`Here -o names a file, not a format. For a file called ${output}, write -o ./${output}.`);
  }
  if (options.sample) {
    if (output === STANDARD_STREAM) process.stdout.write(buildSampleInput());
    else createFile(output, buildSampleInput(), PUBLIC_FILE_MODE);
    return;
  }

  const acceptedFingerprints = parseAcceptedFingerprints(options);
  const origin = await readInputOrigin(options);
  const provisioning = readProvisioning(origin, version);
  const pinPath = join(dirname(origin.name), PIN_FILE);
  const apic = applyApicOverrides(options, provisioning.configuration.apic);
  const job = { provisioning, terminal, pinning: { apic, pinPath, accepted: acceptedFingerprints } };
  if (options.fetchCerts) return fetchCertificates(job);
  if (options.apicOnly) return setUpApicOnly(job, getAdminCredentials(options));
  if (options.delete) {
    const admin = getAdminCredentials(options);
    if (options.apic) await confirmUninstall(job);
    return runUninstall(job, admin);
  }

  checkOutput(options, provisioning, [origin.name, pinPath]);
  const text = options.printApic
    ? await printApicUser(job)
    : await runInstall(job, resolveImage(options, provisioning, version), options.apic && getAdminCredentials(options));
  if (output === STANDARD_STREAM) return void process.stdout.write(text);
  replaceFile(output, text, PRIVATE_FILE_MODE);
  terminal.printInfo(`Wrote ${output}.${options.printApic ? '' : ` Next: kubectl apply -f ${output}`}`);
}

/** Overrides the APIC host and timeout for this run only. The rendered daemon settings keep the input's values. */
function applyApicOverrides(
  { apicOobmIp, timeout }: ProvisionOptions,
  apic: Configuration['apic'],
): Configuration['apic'] {
  const host = apicOobmIp === undefined ? undefined : apicHost.safeParse(apicOobmIp);
  if (host?.error) throw new UsageError(`--apic-oobm-ip: ${host.error.issues[0]?.message}`);
  const seconds = parseInteger(timeout ?? '', 1, MAX_TIMEOUT_SECONDS);
  if (timeout !== undefined && !seconds)
    terminal.warn(`Ignoring -w ${timeout}: expected an integer number of seconds, from 1 to ${MAX_TIMEOUT_SECONDS}.`);
  return { ...apic, ...(host && { hosts: [host.data] }), ...(seconds && { timeoutMs: seconds * 1000 }) };
}

async function readInputOrigin({ config }: ProvisionOptions): Promise<ConfigOrigin> {
  if (config === undefined && process.stdin.isTTY) {
    throw new UsageError('Name the input file with -c. To create one: vmm-lite provision --sample -o input.yaml');
  }
  if (config !== undefined && config !== STANDARD_STREAM) return createFileOrigin(config);
  return { name: '(stdin)', content: await readStream(process.stdin), files: createDirectoryStore('.') };
}

function getAdminCredentials({ username, password }: ProvisionOptions): AdminCredentials {
  if (!username) throw new UsageError('Name an APIC administrator with -u.');
  return { username, password };
}

function parseAcceptedFingerprints({ acceptFingerprint = [] }: ProvisionOptions): string[] {
  return acceptFingerprint
    .flatMap((list) => list.split(','))
    .map((text) => {
      const fingerprint = parseFingerprint(text);
      if (!fingerprint) throw new UsageError(`--accept-fingerprint takes a SHA-256 of 64 hex digits, not "${text}".`);
      return fingerprint;
    });
}

function resolveImage({ image }: ProvisionOptions, { deployment }: Provisioning, version: string): string {
  const example = `registry.example.com/vmm-lite:${version}`;
  if (image !== undefined && !isImage(image)) {
    throw new UsageError(`--image takes an image with a tag or a digest, such as ${example}, not "${image}".`);
  }
  const resolvedImage = image?.trim() ?? deployment.image;
  if (resolvedImage) return resolvedImage;
  throw new UsageError(
    [
      'No image is specified, and none is published. In a checkout of vmm-lite, build one for your own registry:',
      `  docker build -t ${example} .`,
      `  docker push ${example}`,
      'Then name it with --image, or in daemon.image.',
    ].join('\n'),
  );
}

function resolveRealPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return resolve(path);
  }
}

function checkOutput(
  { output, printApic }: ProvisionOptions,
  { deployment, referencedPaths }: Provisioning,
  inputPaths: string[],
): void {
  if (output === undefined && process.stdout.isTTY && !printApic && !deployment.existingSecret) {
    throw new UsageError('The manifests contain a private key. Name a file with -o, or use -o - to show them here.');
  }
  if (
    output !== undefined &&
    [...inputPaths, ...referencedPaths].map(resolveRealPath).includes(resolveRealPath(output))
  ) {
    throw new UsageError(`-o would overwrite ${output}, which provision reads. Name another file.`);
  }
}
