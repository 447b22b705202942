import { isPauseValue, MONITOR_NAME, PAUSED_ANNOTATION } from '../model/monitor.ts';
import { isEpgPattern, isNamespacePattern, createGlobMatcher } from '../model/pattern.ts';
import { NAD_REASONS } from '../model/reason.ts';
import { defineClusterKind } from './entry.ts';
import { conditionStatus, projectLabelKey, labels, getLabelValueField, TIMESTAMPS } from './metadata.ts';
import { OPTIONS } from './nad.ts';
import { aaep, epg, type Field, projectNumber, defineEnumField, opaque, freeText, defineTextField } from './shape.ts';
import { defineRedactingField } from './redaction.ts';

const EPG_NAME_PARTS = ['tenant', 'app', 'epg'] as const;

const isPartialWildcard = (part: string): boolean => part !== '*' && part.includes('*');

/** Pseudonyms do not preserve prefixes, so a pattern such as `sh*` is expanded to the list of its matches. */
const projectEpgPattern: Field = (pattern, anonymizer) => {
  if (typeof pattern !== 'string' || !anonymizer) return opaque(pattern);
  if (!isEpgPattern(pattern)) return anonymizer.mapName('name', pattern);
  const parts = pattern.split('/');
  const anonymizeParts = (nameParts: readonly string[]): string =>
    EPG_NAME_PARTS.map((kind, index) =>
      parts[index] === '*' ? '*' : anonymizer.mapName(kind, nameParts[index] ?? ''),
    ).join('/');
  if (!parts.some(isPartialWildcard)) return anonymizeParts(parts);
  const matchers = parts.map(createGlobMatcher);
  const matched = anonymizer.epgs
    .map((name) => EPG_NAME_PARTS.map((kind) => name[kind]))
    .filter((nameParts) => nameParts.every((part, index) => matchers[index]?.(part)));
  return matched.length > 0 ? [...new Set(matched.map(anonymizeParts))] : 'none/none/none';
};

const projectNamespacePattern: Field = (pattern, anonymizer) => {
  if (typeof pattern !== 'string' || !anonymizer) return opaque(pattern);
  if (!isNamespacePattern(pattern)) return `${anonymizer.mapName('name', pattern)}_`;
  if (!isPartialWildcard(pattern)) return pattern === '*' ? pattern : anonymizer.mapNamespace(pattern);
  const matched = anonymizer.namespaces.filter(createGlobMatcher(pattern));
  return matched.length > 0 ? matched.map((name) => anonymizer.mapNamespace(name)) : 'none';
};

const projectRequirementValue: Field = (value, anonymizer, requirement) =>
  getLabelValueField(requirement?.key)(value, anonymizer);

const SELECTOR = {
  matchLabels: labels,
  matchExpressions: [
    {
      key: projectLabelKey,
      operator: defineEnumField('In NotIn Exists DoesNotExist'),
      values: [projectRequirementValue],
    },
  ],
} as const;

const SPEC = defineRedactingField({
  aaeps: [aaep],
  allow: [{ epgs: [projectEpgPattern], namespaces: [projectNamespacePattern], namespaceSelector: SELECTOR }],
  options: [{ epgs: [projectEpgPattern], set: OPTIONS }],
  naming: defineEnumField('hashed readable'),
  nodes: [{ aaep, nodeSelector: SELECTOR }],
});

const reason = defineEnumField(`${Object.keys(NAD_REASONS).join(' ')}
  AaepNotFound ApicUnreadable CiscoControllerRunning ClusterUnreadable ControllerUnfit InvalidMonitor MonitorMissing Paused Synced Syncing WriteFailed WriteContested`);

export const MONITOR = defineClusterKind(
  '/apis/aci.attachmentmonitor/v1',
  'aaepmonitors',
  {
    metadata: {
      name: defineEnumField(MONITOR_NAME),
      uid: opaque,
      generation: projectNumber,
      ...TIMESTAMPS,
      annotations: { [PAUSED_ANNOTATION]: (value) => String(isPauseValue(String(value))) },
    },
    spec: SPEC,
    status: {
      status: freeText,
      observedGeneration: projectNumber,
      conditions: [{ type: defineEnumField('Ready'), status: conditionStatus, reason, message: freeText }],
      problems: [
        {
          epg,
          aaep,
          namespace: defineTextField((value, anonymizer) => anonymizer.mapNamespaceList(value)),
          reason,
          message: freeText,
        },
      ],
      moreProblems: projectNumber,
    },
  },
  { isClusterScoped: true, name: MONITOR_NAME },
);
