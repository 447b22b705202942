// Writes each command's flags into docs/commands.md, from the same definitions as --help.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type Command, Help, type Option } from 'commander';
import { format, resolveConfig } from 'prettier';
import { buildProgram } from '../src/commands/program.ts';

export const PAGE = fileURLToPath(new URL('../docs/commands.md', import.meta.url));
const MARKER = '<!-- The rest of this page is written by `npm run docs`. -->\n';
/** A flag that at least this many commands define identically is documented once. */
const SHARED_FLAG_THRESHOLD = 3;

const help = new Help();
const listLeafCommands = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(listLeafCommands) : [command];

/** Returns every runnable command, keyed by its name after `vmm-lite`. */
export const listCommands = (): Map<string, Command> =>
  new Map(listLeafCommands(buildProgram()).map((command) => [getCommandPath(command).join(' '), command]));

const getCommandPath = (command: Command): string[] =>
  command.parent ? [...getCommandPath(command.parent), command.name()] : [];
const listVisibleOptions = (command: Command): Option[] => command.options.filter(({ hidden }) => !hidden);
const escapeCell = (text: string): string => text.replaceAll('"', '').replace(/[|<*_]/g, '\\$&');
const formatOptionRow = (option: Option): string =>
  `| \`${option.flags}\` | ${option.mandatory ? 'required: ' : ''}${escapeCell(help.optionDescription(option))} |`;
const formatTable = (rows: string[]): string =>
  rows.length > 0 ? ['| Flag | Meaning |', '|-|-|', ...rows].join('\n') : '';

function formatSection(commandName: string, command: Command, sharedRows: Set<string>): string {
  const options = listVisibleOptions(command);
  const sharedFlags = options
    .filter((option) => sharedRows.has(formatOptionRow(option)))
    .map(({ short, long }) => `\`${short ?? long}\``);
  const operands = command.registeredArguments
    .map((argument) => `\`${argument.name()}\` is ${escapeCell(argument.description)}. `)
    .join('');
  return [
    `### [${commandName}](commands/${commandName.replaceAll(' ', '-')}.md)`,
    operands + (sharedFlags.length > 0 ? `Shared flags: ${sharedFlags.join(', ')}.` : ''),
    formatTable(options.map(formatOptionRow).filter((row) => !sharedRows.has(row))),
  ].join('\n\n');
}

/** Returns the expected content of `PAGE`. */
export async function renderCommandsPage(): Promise<string> {
  const commandsByName = listCommands();
  const rows = [...commandsByName.values()].flatMap(listVisibleOptions).map(formatOptionRow);
  const sharedRows = new Set(
    rows.filter((row) => rows.filter((otherRow) => otherRow === row).length >= SHARED_FLAG_THRESHOLD),
  );
  const page = [
    readFileSync(PAGE, 'utf8').split(MARKER)[0] + MARKER,
    '## Shared flags',
    formatTable([...sharedRows]),
    "## Each command's flags",
    ...[...commandsByName].map(([commandName, command]) => formatSection(commandName, command, sharedRows)),
  ].join('\n\n');
  return format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await renderCommandsPage());
