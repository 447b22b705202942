import type { VNode } from 'preact';
import { formatCount } from '../../../observe/messages.ts';
import type { ReportIssue, ReportView, ReportState } from '../view.ts';
import { renderBadge, createElement, renderLink, formatNumber, renderRemediation, renderSection } from './elements.ts';

const VISIBLE_CASE_COUNT = 3;

function summarizeIssues({ issues, counts }: ReportView): [state: ReportState, title: string, detail: string] {
  const countByState = (expectedState: ReportState): number =>
    issues.filter(({ state }) => state === expectedState).length;
  const [failureCount, warningCount, skippedCount] = [countByState('fail'), countByState('warn'), countByState('skip')];
  const [worstTitle, warningText] = [issues[0]?.title, formatCount(warningCount, 'warning')];
  const skippedSuffix = skippedCount > 0 ? ' Some checks could not be run.' : '';
  if (failureCount > 0) {
    const title = `${formatCount(failureCount, 'problem')} ${failureCount === 1 ? 'needs' : 'need'} attention`;
    return ['fail', title, `Most severe: ${worstTitle}.${warningCount ? ` Also ${warningText}.` : ''}${skippedSuffix}`];
  }
  if (warningCount > 0) return ['warn', `No failure found, but ${warningText}`, `${worstTitle}.${skippedSuffix}`];
  if (skippedCount > 0) return ['skip', 'Not everything could be checked', 'The checks that could be run have passed.'];
  if (counts.NADs === 0) return ['skip', 'No network is published yet', 'No EPG has a NAD in this cluster.'];
  return ['pass', 'No problems found', 'Every check has passed.'];
}

export function renderSummary(view: ReportView): VNode {
  const [state, title, detail] = summarizeIssues(view);
  const counts = Object.entries(view.counts).map(([name, count]) =>
    createElement(
      'div',
      {},
      createElement('dt', {}, name),
      count === undefined ? createElement('dd.muted', {}, 'Unknown') : createElement('dd', {}, formatNumber(count)),
    ),
  );
  const summaryText = createElement('div.words', {}, createElement('h2', {}, title), createElement('p', {}, detail));
  return createElement(`div.verdict.${state}`, {}, summaryText, createElement('dl.counts', {}, counts));
}

/** The style sheet hides the `extra` cases until the `details` after them is opened. */
function renderIssue({ state, title, reason, remediations, cases }: ReportIssue): VNode {
  const items = cases.map(({ subject, detail }, index) =>
    createElement(index < VISIBLE_CASE_COUNT ? 'li' : 'li.extra', {}, subject && [renderLink(subject), ': '], detail),
  );
  const extraCount = cases.length - VISIBLE_CASE_COUNT;
  const description = [
    createElement('h3', {}, renderBadge(state), ' ', title, ' ', reason && createElement('code', {}, reason)),
    createElement('ul.cases', {}, items),
    extraCount > 0 &&
      createElement('details.more', {}, createElement('summary', {}, `${formatNumber(extraCount)} more`)),
  ];
  const remediationBlock =
    remediations.length > 0 && createElement('div.remedy', {}, remediations.flatMap(renderRemediation));
  return createElement(`li.issue.${state}`, {}, createElement('div.what', {}, description), remediationBlock);
}

export function renderProblems({ issues }: ReportView): VNode | false {
  const emptyMessage = createElement('p.empty', { hidden: true }, 'No problem matches the filters.');
  return (
    issues.length > 0 &&
    renderSection('problems', 'Problems by severity', createElement('ol', {}, issues.map(renderIssue)), emptyMessage)
  );
}
