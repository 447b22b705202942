// Writes docs/reasons.md from the tables in src/model/reason.ts and src/model/check-reasons.ts.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { NODE_REASONS, WORKLOAD_REASONS } from '../src/model/check-reasons.ts';
import { type ReasonInfo, REMOVAL_REASONS, WAITING_REASONS, WARNING_REASONS } from '../src/model/reason.ts';

export const PAGE = fileURLToPath(new URL('../docs/reasons.md', import.meta.url));

const TEAMS = { network: 'Network', platform: 'Cluster', either: 'Either', owner: 'Owner' };

const INTRODUCTION = `# Reasons

<!-- Written by \`npm run docs\`. -->

Each remediation starts with who can apply it: the network administrator, the cluster administrator, either, or the workload's owner.`;

const SECTIONS: [heading: string, text: string, reasons: Record<string, ReasonInfo>][] = [
  ['Why a NAD is orphaned', 'The NAD goes out of sync, and is [removed](removal.md).', REMOVAL_REASONS],
  ['Why a NAD is missing or outdated', "These are problems in the monitor's status.", WAITING_REASONS],
  ['Warnings', "These are in the NAD's annotation `aci-warnings`. Those in bold fail a `trace`.", WARNING_REASONS],
  ['Workloads', 'From `trace` and `report`. Those in bold fail; the others warn.', WORKLOAD_REASONS],
  ['Nodes', 'From `trace`, `doctor`, `nodes` and `report`. Those in bold fail.', NODE_REASONS],
];

function formatSection([heading, text, reasons]: (typeof SECTIONS)[number]): string {
  const entries = Object.entries(reasons);
  const hasMixedSeverities = entries.some(([, { severity }]) => severity === 'warn');
  const rows = entries.map(([reason, { severity, team, summary, remedy }]) => {
    const name = hasMixedSeverities && severity === 'fail' ? `**\`${reason}\`**` : `\`${reason}\``;
    return `|${name}|${summary}|${TEAMS[team]}: ${remedy}|`;
  });
  // With cells padded to equal width, a table of sentences is unreadable as plain text.
  const table = ['<!-- prettier-ignore -->', '|Reason|Meaning|Remediation|', '|-|-|-|', ...rows].join('\n');
  return [`## ${heading}`, text, table].join('\n\n');
}

/** Returns the expected content of `PAGE`. */
export const renderReasonsPage = (): string => `${[INTRODUCTION, ...SECTIONS.map(formatSection)].join('\n\n')}\n`;

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, renderReasonsPage());
