import { type Command, InvalidArgumentError, Option } from 'commander';
import { buildEpgDn, isApicName, parseEpgDn } from '../model/dn.ts';
import { parseVlan } from '../model/fabric.ts';
import { GLOBAL_NAMESPACES, isNamespaceName } from '../model/namespace.ts';
import { type AccessOptions, withAccessOptions } from './options.ts';

export type OutputFormat = 'table' | 'json' | 'yaml';

export interface ReportOptions extends AccessOptions {
  output: OutputFormat;
}

/** The first format is the default. */
export function withReportOptions(command: Command, formats: OutputFormat[] = ['table', 'json', 'yaml']): Command {
  const output = new Option('-o, --output <format>', 'how to print the result').choices(formats).default(formats[0]);
  return withAccessOptions(command.addOption(output));
}

function rejectArgument(message: string): never {
  throw new InvalidArgumentError(message);
}

export const parseNamespaceArgument = (text: string): string =>
  isNamespaceName(text) ? text : rejectArgument('A namespace name consists of lower-case letters, digits and dashes.');

export const parseVlanArgument = (text: string): number =>
  parseVlan(text) ?? rejectArgument('A VLAN is a number from 1 to 4094.');

export const parseTextArgument = (text: string): string => text || rejectArgument('The value must not be empty.');

export const isObjectName = (text: string): boolean => /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(text);

/** Returns the EPG DN for `text`, which is a DN, `tenant/app/epg`, or the port group name `tenant|app|epg`. */
export function parseEpg(text: string): string | undefined {
  const name = parseEpgDn(text);
  const parts = name ? [name.tenant, name.app, name.epg] : text.split(/[/|]/);
  const [tenant = '', app = '', epg = ''] = parts;
  const isTruncatedDn = tenant === 'uni' && app.startsWith('tn-');
  return parts.length === 3 && parts.every(isApicName) && !isTruncatedDn ? buildEpgDn({ tenant, app, epg }) : undefined;
}

export const parseEpgArgument = (text: string): string =>
  parseEpg(text) ?? rejectArgument('An EPG is tenant/app/epg, or its DN.');

export function parseReference(text: string): { namespace: string; name: string } | undefined {
  const [namespace = '', name = '', ...rest] = text.split('/');
  return isNamespaceName(namespace) && isObjectName(name) && rest.length === 0 ? { namespace, name } : undefined;
}

const splitList = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

/** Parses a repeatable option whose value may be a list, and appends the names to `previous`. */
export function parseAaepsArgument(text: string, previous: string[] = []): string[] {
  const names = splitList(text);
  if (names.length === 0 || !names.every(isApicName))
    rejectArgument('An AAEP name has up to 64 characters from a-z A-Z 0-9 _ . : -');
  return [...previous, ...names];
}

export const createGlobalNamespacesOption = (): Option =>
  new Option('--global-namespaces <list>', 'the namespaces whose NADs Multus lets every workload use')
    .argParser((text) => splitList(text).map(parseNamespaceArgument))
    .default(GLOBAL_NAMESPACES, GLOBAL_NAMESPACES.join(', '));

/** Adds `--from`, for a command that reads only data that a snapshot contains. */
export const withSnapshotOption = (command: Command): Command =>
  command.option(
    '--from <file>',
    'read from a snapshot, as of its timestamp, without network access',
    parseTextArgument,
  );

/** Rejects format names: in most commands `-o` takes a format, so `-o json` would accidentally create a file named `json`. */
const parseOutputFileArgument = (text: string): string =>
  /^(table|json|yaml|html)$/.test(text)
    ? rejectArgument(`This option takes a file path, not a format. For a file with that name, use ./${text}.`)
    : parseTextArgument(text);

/** For a command that writes one file, from the live system or from a snapshot. */
export const withFileOptions = (command: Command): Command =>
  withAccessOptions(
    withSnapshotOption(
      command.requiredOption('-o, --output <file>', 'the file to write, or - for stdout', parseOutputFileArgument),
    ),
  );
