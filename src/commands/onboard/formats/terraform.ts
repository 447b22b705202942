import { createHash } from 'node:crypto';
import { buildAaepDn, formatEpgLabel } from '../../../model/dn.ts';
import { escapeUnprintable } from '../../../runtime/text.ts';
import { groupBindingsByAaep, type WaveChange, hasEpgChanges, type EpgChange } from '../change.ts';

/** Escapes `${` and `%{`, which would start an HCL template sequence. */
const quoteHclString = (value: string): string =>
  `"${escapeUnprintable(value.replace(/["\\]/g, '\\$&').replace(/([$%])(?=\{)/g, '$1$1'))}"`;

/** The hash distinguishes clusters, and names that differ only in characters that a resource label cannot contain. */
function buildResourceLabel({ annotationKey }: WaveChange, name: string, ...extraHashInputs: string[]): string {
  const hash = createHash('sha256').update([annotationKey, name, ...extraHashInputs].join(' '));
  return `${name.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_')}_${hash.digest('hex').slice(0, 8)}`;
}

/** Matches the layout of `terraform fmt`. `ignoredArgument` goes into `ignore_changes`, so that later waves may change it. */
function formatResource(
  type: string,
  label: string,
  expressions: Record<string, string>,
  ignoredArgument?: string,
): string {
  const width = Math.max(...Object.keys(expressions).map(({ length }) => length));
  const lines = Object.entries(expressions).map(([name, value]) => `  ${name.padEnd(width)} = ${value}\n`);
  const lifecycle = ignoredArgument ? `\n  lifecycle {\n    ignore_changes = [${ignoredArgument}]\n  }\n` : '';
  return `resource "${type}" "${label}" {\n${lines.join('')}${lifecycle}}\n`;
}

const formatHclMap = (properties: Record<string, string>): string =>
  `{ ${Object.entries(properties)
    .map(([name, value]) => `${name} = ${quoteHclString(value)}`)
    .join(', ')} }`;

interface SharedObject {
  className: string;
  dn: string;
  content: Record<string, string>;
  /** The properties that `destroy` writes instead of deleting the object. */
  contentOnDestroy: Record<string, string>;
  /** The addresses of the resources that must be created first. */
  dependencies?: readonly string[];
}

/** A resource for an object that other waves, clusters or hosts may depend on, and that `destroy` therefore retains. */
function formatSharedResource(label: string, object: SharedObject, ignoredArgument?: string): string {
  const { className, dn, content, contentOnDestroy, dependencies = [] } = object;
  const expressions = {
    dn: quoteHclString(dn),
    class_name: quoteHclString(className),
    content: formatHclMap(content),
    content_on_destroy: formatHclMap(contentOnDestroy),
    ...(dependencies.length > 0 && { depends_on: `[${dependencies.join(', ')}]` }),
  };
  return formatResource('aci_rest_managed', label, expressions, ignoredArgument);
}

function formatInlineListComment(
  { domain, annotationKey }: WaveChange,
  { epg, joinsDomain, namespaces, annotation }: EpgChange,
): string {
  const lines = [
    `Terraform manages ${escapeUnprintable(formatEpgLabel(epg))}. If its aci_application_epg has one of the lists below, its next apply`,
    'deletes what is not in that list. In that case, add the item to the list instead of the matching resource of this file:',
    ...(joinsDomain ? [`  relation_to_domains = [{ target_dn = ${quoteHclString(domain.dn)} }]`] : []),
    ...(namespaces.length > 0
      ? [`  annotations = [{ key = ${quoteHclString(annotationKey)}, value = ${quoteHclString(annotation.after)} }]`]
      : []),
  ];
  return lines.map((line) => `# ${line}\n`).join('');
}

function* generateEpgBlocks(change: WaveChange, epgChange: EpgChange): Iterable<string> {
  const { domain, annotationKey: key } = change;
  const { epg, joinsDomain, namespaces, annotation } = epgChange;
  const name = formatEpgLabel(epg);
  if (epgChange.isTerraformManaged && hasEpgChanges(epgChange)) yield formatInlineListComment(change, epgChange);
  if (joinsDomain) {
    const content = { tDn: domain.dn };
    const relation = {
      className: 'fvRsDomAtt',
      dn: `${epg}/rsdomAtt-[${domain.dn}]`,
      content,
      contentOnDestroy: content,
    };
    yield formatSharedResource(buildResourceLabel(change, `${name}/phys-${domain.name}`), relation);
  }
  if (namespaces.length === 0) return;
  const { before, after } = annotation;
  if (before === undefined) {
    const expressions = { parent_dn: quoteHclString(epg), key: quoteHclString(key), value: quoteHclString(after) };
    yield formatResource('aci_annotation', buildResourceLabel(change, name), expressions, 'value');
  } else {
    const dn = `${epg}/annotationKey-[${key}]`;
    const object = { className: 'tagAnnotation', dn, content: { value: after }, contentOnDestroy: { value: before } };
    yield formatSharedResource(buildResourceLabel(change, name, after), object, 'content');
  }
}

function* generateAaepBlocks(
  change: WaveChange,
  aaep: string,
  bindings: { epg: string; vlan: number }[],
): Iterable<string> {
  const parentDn = `${buildAaepDn(aaep)}/gen-default`;
  const dependencies: string[] = [];
  if (change.bareAaeps.includes(aaep)) {
    // Any pending wave may be the one that creates gen-default, so each needs a unique resource label for it.
    const label = buildResourceLabel(change, aaep, ...bindings.map(({ epg }) => epg));
    const content = { name: 'default' };
    yield formatSharedResource(
      label,
      { className: 'infraGeneric', dn: parentDn, content, contentOnDestroy: content },
      'content',
    );
    dependencies.push(`aci_rest_managed.${label}`);
  }
  for (const { epg, vlan } of bindings) {
    yield formatSharedResource(buildResourceLabel(change, `${formatEpgLabel(epg)}/${aaep}`), {
      className: 'infraRsFuncToEpg',
      dn: `${parentDn}/rsfuncToEpg-[${epg}]`,
      content: { tDn: epg, encap: `vlan-${vlan}`, mode: 'regular' },
      contentOnDestroy: { tDn: epg },
      dependencies,
    });
  }
}

const HEADER = `# For the provider CiscoDevNet/aci, 2.19 or later.
# Removing this file reverts its annotations. Its domains and bindings stay in APIC, since others may depend on them.
`;

/** Formats `change` for the provider CiscoDevNet/aci. It declares no provider, so that several waves can share a module. */
export function formatTerraform(change: WaveChange): string {
  return [
    HEADER,
    ...change.epgs.flatMap((epg) => [...generateEpgBlocks(change, epg)]),
    ...[...groupBindingsByAaep(change)].flatMap(([aaep, bindings]) => [...generateAaepBlocks(change, aaep, bindings)]),
  ].join('\n');
}
