import { LineCounter, parseAllDocuments } from 'yaml';
import { readPath, readStream } from '../../config/files.ts';
import { TYPOGRAPHIC_QUOTES } from '../../config/scalars.ts';
import {
  INVISIBLE_SPACES,
  type LineErrors,
  findPasteErrors,
  findSyntaxErrors,
  decodeYamlText,
} from '../../config/yaml-text.ts';
import { isRecord } from '../../model/json.ts';
import { formatList, quoteText } from '../../model/list.ts';
import { AAEP_NAME } from '../../model/monitor-schema.ts';
import {
  isPauseValue,
  MONITOR_NAME,
  type MonitorSpec,
  parseMonitorSpec,
  PAUSED_ANNOTATION,
  validateMonitorSpec,
} from '../../model/monitor.ts';
import { getErrorMessage, UsageError } from '../../runtime/errors.ts';
import { escapeUnprintable } from '../../runtime/text.ts';

const KIND = 'AaepMonitor';
const API_VERSION = 'aci.attachmentmonitor/v1';
const TOP_LEVEL_KEYS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const MAX_ERRORS = 20;

/** These characters are invalid in every key and value of a monitor spec, so they are errors anywhere outside a comment. */
const INVALID_CHARACTER_RULES = [INVISIBLE_SPACES, TYPOGRAPHIC_QUOTES].map(({ pattern, message }) => ({
  pattern: new RegExp(`^[^#]*${pattern.source}`),
  message,
}));

export interface MonitorFile {
  spec: MonitorSpec;
  paused: boolean;
}

const formatLineErrors = (errors: LineErrors): string[] =>
  [...errors].sort(([a], [b]) => a - b).map(([line, message]) => `line ${line}: ${message}`);

/** Reads the single AaepMonitor in the file at `path` (`-` is stdin). Rejects what `kubectl apply` would reject. */
export async function readMonitorFile(path: string): Promise<MonitorFile> {
  const content = path === '-' ? await readStream(process.stdin) : readPath(path);
  const result = content.kind === 'read' ? parseMonitorFile(decodeYamlText(content.bytes)) : [content.cause];
  if (!Array.isArray(result)) return result;
  const overflowLine = result.length > MAX_ERRORS ? [`has ${result.length - MAX_ERRORS} more errors`] : [];
  const name = path === '-' ? 'stdin' : path;
  throw new UsageError(
    [...result.slice(0, MAX_ERRORS), ...overflowLine].map((error) => escapeUnprintable(`${name}: ${error}`)).join('\n'),
  );
}

/** Returns the monitor, or the validation errors. */
function parseMonitorFile(text: string): MonitorFile | string[] {
  const { objects, errors } = parseYamlObjects(text);
  const result = errors.length > 0 ? errors : extractMonitor(objects);
  if (!Array.isArray(result)) return result;
  // Pasted characters cause errors that do not mention them. In a valid file they belong to another object and are ignored.
  const characterErrors = new Map([...findPasteErrors(text, INVALID_CHARACTER_RULES), ...findPasteErrors(text)]);
  return characterErrors.size > 0
    ? [...formatLineErrors(characterErrors), ...(errors.length > 0 ? [] : result)]
    : result;
}

/** kubectl reads YAML 1.1, and prints several objects as a List. */
function parseYamlObjects(text: string): { objects: unknown[]; errors: string[] } {
  const lineCounter = new LineCounter();
  const options = { version: '1.1', lineCounter, prettyErrors: false, logLevel: 'error' } as const;
  const documents = parseAllDocuments(text, options);
  const errors = documents.flatMap((document) =>
    formatLineErrors(findSyntaxErrors(document, (offset) => lineCounter.linePos(offset).line)),
  );
  if (errors.length > 0) return { objects: [], errors };
  try {
    const flattenList = (object: unknown): unknown[] =>
      isRecord(object) && Array.isArray(object.items) ? object.items : [object];
    return { objects: documents.flatMap((document) => flattenList(document.toJS())), errors };
  } catch (error) {
    return { objects: [], errors: [`cannot be read as YAML: ${getErrorMessage(error)}`] };
  }
}

function extractMonitor(objects: unknown[]): MonitorFile | string[] {
  const [monitor, ...others] = objects.filter(isRecord).filter(({ kind }) => kind === KIND);
  if (!monitor) {
    const kinds = objects.filter(isRecord).flatMap(({ kind }) => (typeof kind === 'string' ? quoteText(kind) : []));
    return [
      `contains no object with "kind: ${KIND}"${kinds.length > 0 ? `, only ${formatList([...new Set(kinds)])}` : ''}`,
    ];
  }
  if (others.length > 0) return [`contains ${others.length + 1} ${KIND}s; expected exactly one`];

  const metadata = isRecord(monitor.metadata) ? monitor.metadata : {};
  const pausedAnnotation = isRecord(metadata.annotations) ? (metadata.annotations[PAUSED_ANNOTATION] ?? '') : '';
  const spec = parseMonitorSpec(monitor.spec);
  const errors = [
    ...Object.keys(monitor).flatMap((key) =>
      TOP_LEVEL_KEYS.includes(key) ? [] : `${key} is unknown; does it belong under spec?`,
    ),
    ...(monitor.apiVersion === API_VERSION ? [] : [`apiVersion must be ${API_VERSION}`]),
    ...(metadata.name === MONITOR_NAME ? [] : [`metadata.name must be ${MONITOR_NAME}`]),
    ...(typeof pausedAnnotation === 'string' ? [] : [`the annotation ${PAUSED_ANNOTATION} must be a quoted string`]),
    ...(spec?.validationErrors ?? validateMonitorSpec(monitor.spec)),
    // The CRD accepts any string here, as Cisco's does, but an AAEP with an invalid name cannot exist in APIC.
    ...(spec?.aaeps ?? []).flatMap((name) =>
      name.match(AAEP_NAME) ? [] : `spec.aaeps has ${quoteText(name)}, which is not a valid AAEP name`,
    ),
  ];
  return spec && errors.length === 0
    ? { spec, paused: typeof pausedAnnotation === 'string' && isPauseValue(pausedAnnotation) }
    : errors;
}
