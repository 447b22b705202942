import { type Command, InvalidArgumentError } from 'commander';
import type { ExplainSubject } from './explain.ts';
import {
  parseEpg,
  parseReference,
  type ReportOptions,
  withReportOptions,
  withSnapshotOption,
} from '../../cli/arguments.ts';
import { withExamples } from '../../cli/options.ts';

function parseSubjectArgument(text: string): ExplainSubject {
  const [dn, nad] = [parseEpg(text), parseReference(text)];
  if (dn) return { kind: 'epg', dn };
  if (nad) return { kind: 'nad', ...nad };
  throw new InvalidArgumentError('Specify an EPG as tenant/app/epg or as its DN, or a NAD as namespace/name.');
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description('explain why an EPG does or does not have a NAD')
    .argument('<subject>', 'an EPG as tenant/app/epg or a DN, or a NAD as namespace/name', parseSubjectArgument)
    .action(async (subject: ExplainSubject, options: ReportOptions) =>
      (await import('./action.ts')).showExplanation(subject, options),
    );
  withExamples(withSnapshotOption(withReportOptions(command)), [
    'vmm-lite explain Prod/shop/web',
    'vmm-lite explain uni/tn-Prod/ap-shop/epg-web -o json',
    'vmm-lite explain shop/prod-shop-web-1a3d895e205053a7',
  ]);
}
