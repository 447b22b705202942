import { Document, Scalar, visit } from 'yaml';
import type { CheckOutput } from '../checks/check.ts';
import type { WriteSuspension } from '../observe/dry-run.ts';
import { formatEpgLabel } from '../model/dn.ts';
import { escapeUnprintable, escapeUnprintableLines } from '../runtime/text.ts';
import type { OutputFormat } from './arguments.ts';
import { Screen, type Style } from './screen.ts';

/** Prints a command's `result`. `draw` renders the `table` format. */
export function printResult<T>(format: OutputFormat, result: T, draw?: (screen: Screen, result: T) => void): void {
  if (format !== 'table') return void process.stdout.write(serializeResult(format, result));
  const screen = new Screen(process.stdout, process.env);
  draw?.(screen, result);
  process.stdout.write(screen.text);
}

/** Terminal control characters are written as `\u` escapes, which both formats accept in double-quoted strings. */
export function serializeResult(format: 'json' | 'yaml', result: unknown): string {
  if (format === 'json') return `${escapeUnprintableLines(JSON.stringify(result, undefined, 2))}\n`;
  // kubectl parses YAML 1.1, in which an unquoted `off` is a boolean.
  const document = new Document(result, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && escapeUnprintable(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapeUnprintableLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

/** Prints `message` to stderr, separate from the result. */
export const printDiagnostic = (message: string): void => console.error(escapeUnprintable(message));

export const CONFIGURATION_CHECK = 'configuration';
const RESULT_STYLES: Record<CheckOutput['result'], Style> = { pass: 'green', warn: 'yellow', fail: 'red', skip: 'dim' };

export function drawChecks(screen: Screen, checks: readonly CheckOutput[]): void {
  const width = Math.max(...checks.map(({ check }) => check.length));
  for (const { check, result, detail, remedy, reason } of checks) {
    const prefix = `${result}  ${check.padEnd(width)}  `;
    const indent = ' '.repeat(prefix.length);
    // Only the configuration check has a multi-line `detail`, which is already escaped.
    const [firstLine = '', ...otherLines] = check === CONFIGURATION_CHECK ? detail.split('\n') : [detail];
    screen.addText(reason ? `${firstLine} (${reason})` : firstLine, prefix, RESULT_STYLES[result]);
    for (const line of otherLines) screen.addText(line.trim(), indent);
    for (const [index, line] of (remedy?.split('\n') ?? []).entries()) {
      screen.addText(line, index === 0 ? `${indent}fix: ` : `${indent}     `, index === 0 ? 'bold' : undefined);
    }
  }
}

export function drawSuspension(screen: Screen, { detail, remedy }: WriteSuspension): void {
  screen.addText(detail, '', 'yellow');
  for (const line of remedy.split('\n')) screen.addText(line);
}

export function drawProblems(
  screen: Screen,
  heading: string,
  problems: readonly { epg: string; namespace: string; reason: string; message: string }[],
): void {
  if (problems.length === 0) return;
  screen.addBlankLine();
  screen.addText(heading, '', 'bold');
  for (const { epg, namespace, reason, message } of problems) {
    screen.addText(`${formatEpgLabel(epg)}${namespace && ` in ${namespace}`}: ${reason}`, '  ', 'yellow');
    screen.addText(message, '    ');
  }
}
