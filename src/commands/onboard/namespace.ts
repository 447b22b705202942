import { type EpgName, parseEpgDn } from '../../model/dn.ts';
import { isNamespaceName } from '../../model/namespace.ts';

export const fillTemplate = (template: string, getValue: (part: keyof EpgName) => string): string =>
  template.replace(/\{(tenant|app|epg)\}/g, (_, part: keyof EpgName) => getValue(part));

const sanitizeName = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z0-9-]/g, '-')
    .replace(/^-+|-+$/g, '');

/** The result may be an invalid namespace name: too long, or with a part that is empty after sanitizing. */
export const expandNamespaceTemplate = (template: string, epg: string): string =>
  fillTemplate(template, (part) => sanitizeName(parseEpgDn(epg)?.[part] ?? ''));

export const isNamespaceTemplate = (text: string): boolean => isNamespaceName(fillTemplate(text, () => 'x'));
