import type { Screen, Style } from '../../../cli/screen.ts';
import { formatEpgLabel } from '../../../model/dn.ts';
import { formatList } from '../../../model/list.ts';
import { formatCount } from '../../../observe/messages.ts';
import { describePrerequisites } from '../prerequisites.ts';
import { type EpgProgress, PROGRESS_STATES } from '../progress.ts';
import type { WaveReport } from '../report.ts';

const STATE_STYLES: Record<EpgProgress['state'], Style> = {
  ready: 'green',
  waiting: 'yellow',
  'needs-changes': 'bold',
  blocked: 'red',
};

export function drawWave(screen: Screen, wave: WaveReport): void {
  const { aaeps, domain, pool, epgs } = wave;
  screen.addText(`AAEP ${formatList(aaeps)}, physical domain ${domain}, VLAN pool ${pool}`, '', 'dim');
  screen.addBlankLine();
  screen.addTable(
    ['EPG', 'NAMESPACE', 'VLAN', 'STATE', 'CHANGES'],
    epgs.map(({ epg, portGroup, namespace = '-', vlan, state, changes, reason }) => ({
      cells: [formatEpgLabel(epg), namespace, String(vlan ?? '-'), state, changes.join(', ')],
      styles: [undefined, undefined, undefined, STATE_STYLES[state]],
      notes: [
        ...(!portGroup || portGroup.replaceAll('|', '/') === formatEpgLabel(epg)
          ? []
          : [{ text: `Port group ${portGroup}` }]),
        ...(reason ? [{ text: reason, style: state === 'blocked' ? STATE_STYLES.blocked : STATE_STYLES.waiting }] : []),
      ],
    })),
  );
  screen.addBlankLine();
  for (const line of describePrerequisites(wave)) screen.addText(line, '', 'yellow');
  screen.addBlankLine();
  const counts = PROGRESS_STATES.map((state) => ({ state, count: epgs.filter((epg) => epg.state === state).length }));
  const nonZeroCounts = counts.filter(({ count }) => count > 0);
  const summary = nonZeroCounts.map(({ state, count }) => `${count} ${state}`).join(', ');
  screen.addText(`${formatCount(new Set(epgs.map(({ epg }) => epg)).size, 'EPG')}: ${summary}.`, '', 'bold');
  if (nonZeroCounts.at(-1)?.state === 'needs-changes') {
    screen.addText('Nothing was written. Print the change with -o apic, or in another format that --help lists.');
  }
}
