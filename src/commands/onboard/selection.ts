import { evaluateAllowRules } from '../../model/allow.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { formatList } from '../../model/list.ts';
import { parseNamespaceList } from '../../model/namespace.ts';
import { createEpgMatcher } from '../../model/pattern.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import { type PortGroup, requirePortGroups } from '../../observe/onboard/vmware.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { RejectedError } from '../../runtime/errors.ts';
import { type PlanFile, selectWaveRows } from './plan-file.ts';
import { resolvePlanRows, type SelectionScope } from './plan-rows.ts';

export interface SelectionCriteria {
  vmmDomain?: string;
  /** EPG patterns. With `plan`, they filter its rows. */
  epg?: readonly string[];
  /** The patterns of EPGs to leave out. */
  exclude?: readonly string[];
  plan?: PlanFile;
  /** The values of the plan's `wave` column to select. */
  wave?: readonly string[];
  /** May contain `{tenant}`, `{app}` and `{epg}`. */
  namespace?: string;
  /** If set, namespaces are ignored, and the default selection is every published EPG. */
  bindOnly?: boolean;
}

export interface EpgSelection {
  /** Sorted by DN. Each template may contain `{tenant}`, `{app}` and `{epg}`. With `bindOnly` there are no templates. */
  members: { epg: string; portGroup: PortGroup | undefined; templates: readonly string[] }[];
  /** The plan's VLANs by EPG DN, from all rows, including those outside the wave. */
  planned: ReadonlyMap<string, number>;
  warnings: string[];
}

/** Throws for a pattern that matches none of `epgs`, which is likely a typo. */
function createCheckedMatcher(
  epgs: string[],
  patterns: readonly string[],
  scopeLabel: string,
): (epg: string) => boolean {
  for (const pattern of patterns) {
    if (epgs.some(createEpgMatcher([pattern]))) continue;
    // Suggestions keep each part of the pattern that matches, including wildcards.
    const patternParts = pattern.split('/');
    const partMatchers = patternParts.map((part, index) =>
      createEpgMatcher([['*', '*', '*'].with(index, part).join('/')]),
    );
    const suggestions = epgs.map((epg) =>
      formatEpgLabel(epg)
        .split('/')
        .map((name, index) => (partMatchers[index]?.(epg) ? patternParts[index] : name))
        .join('/'),
    );
    throw new RejectedError(
      `No EPG in ${scopeLabel} matches ${pattern}.${formatSuggestion(pattern, new Set(suggestions))}`,
    );
  }
  return createEpgMatcher(patterns);
}

/** The namespaces in the EPG's annotation that the monitor allows. */
export function listPublishedNamespaces({ annotations, cluster }: OnboardSurvey, epg: string): string[] {
  return parseNamespaceList(annotations.get(epg) ?? '').valid.filter(
    (namespace) =>
      cluster?.monitor.kind !== 'present' ||
      evaluateAllowRules(cluster.monitor, epg, namespace, cluster.namespaces.get(namespace)?.labels).allowed,
  );
}

function resolveScope(survey: OnboardSurvey, { vmmDomain, epg, plan, bindOnly }: SelectionCriteria): SelectionScope {
  if (vmmDomain) {
    const portGroups = requirePortGroups(survey, vmmDomain);
    return { label: `the VMware domain ${vmmDomain}`, epgs: portGroups.map(({ epg }) => epg), portGroups };
  }
  // The tenant infra carries the fabric's own traffic.
  const epgs = [...survey.epgs.keys()].filter((dn) => !dn.startsWith('uni/tn-infra/'));
  const scope = { label: 'the fabric', epgs, portGroups: [...survey.portGroups.values()].flat() };
  if (!bindOnly || epg || plan) return scope;
  const publishedEpgs = epgs.filter((dn) => listPublishedNamespaces(survey, dn).length > 0);
  if (publishedEpgs.length === 0)
    throw new RejectedError('No EPG is published to this cluster. Choose the EPGs with --vmm-domain, --epg or --plan.');
  return { ...scope, epgs: publishedEpgs };
}

/** A spreadsheet saves a merged cell only in its first row, so an empty `wave` cell may be unintended. */
function warnAboutEmptyWaveCells({ file, rows }: PlanFile): string[] {
  const rowNumbers = rows.flatMap(({ row, wave }) => (wave ? [] : row));
  return rowNumbers.length > 0
    ? [`--wave skips the rows of ${file} that have no wave: ${formatList(rowNumbers)}.`]
    : [];
}

/** Selects the wave's EPGs and their namespace templates. */
export function selectEpgs(survey: OnboardSurvey, criteria: SelectionCriteria): EpgSelection {
  const { epg: patterns, exclude = [], plan, wave, namespace, bindOnly } = criteria;
  const scope = resolveScope(survey, criteria);
  if (scope.epgs.length === 0) throw new RejectedError(`No EPG is visible in ${scope.label}.`);
  const defaultTemplates = namespace === undefined ? [] : [namespace];
  const rows =
    plan &&
    resolvePlanRows(plan, {
      scope,
      bindings: survey.bindings,
      selectedRows: new Set(wave ? selectWaveRows(plan, wave) : plan.rows),
      defaultTemplates,
      requiresNamespace: !bindOnly,
    });
  const listedEpgs = scope.epgs.filter((epg) => rows?.templates.has(epg) ?? true);
  const isIncluded = createCheckedMatcher(listedEpgs, patterns ?? ['*/*/*'], plan?.file ?? scope.label);
  const isExcluded = createCheckedMatcher([...survey.epgs.keys()], exclude, 'the fabric');
  const epgs = listedEpgs.filter((epg) => isIncluded(epg) && !isExcluded(epg));
  if (epgs.length === 0) throw new RejectedError('--exclude leaves out every selected EPG.');
  const portGroupsByEpg = Map.groupBy(scope.portGroups, ({ epg }) => epg);
  return {
    members: epgs.map((epg) => ({
      epg,
      portGroup: portGroupsByEpg.get(epg)?.[0],
      templates: bindOnly ? [] : (rows?.templates.get(epg) ?? defaultTemplates),
    })),
    planned: rows?.planned ?? new Map(),
    warnings: [
      ...(plan?.warnings ?? []),
      ...(plan && wave ? warnAboutEmptyWaveCells(plan) : []),
      ...(bindOnly && namespace ? ['--bind-only ignores --namespace.'] : []),
    ],
  };
}
