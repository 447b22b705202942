import { resolveNad, type NadSelector } from './resolve.ts';
import { formatEpgLabel } from '../../model/dn.ts';
import { buildNadKey } from '../../model/nad.ts';
import { UsageError } from '../../runtime/errors.ts';
import { printResult, printDiagnostic } from '../../cli/output.ts';
import type { ReportOptions } from '../../cli/arguments.ts';
import { runInSession } from '../../cli/session.ts';

export interface ResolveOptions extends ReportOptions {
  /** The EPG's DN. */
  epg?: string;
  vlan?: number;
  resourceName?: string;
  namespace?: string;
  local?: true;
  globalNamespaces: string[];
}

function parseSelector(name: string | undefined, { epg, vlan, resourceName }: ResolveOptions): NadSelector {
  const candidates: Partial<NadSelector>[] = [
    { by: 'custom name', value: name },
    { by: 'EPG', value: epg && formatEpgLabel(epg) },
    { by: 'VLAN', value: vlan?.toString() },
    { by: 'resource name', value: resourceName },
  ];
  const [selector, ...extraSelectors] = candidates.filter(
    (candidate): candidate is NadSelector => candidate.value !== undefined,
  );
  if (!selector || extraSelectors.length > 0)
    throw new UsageError('Specify exactly one of NAME, --epg, --vlan and --resource-name.');
  return selector;
}

export function showResolution(name: string | undefined, options: ResolveOptions): Promise<void> {
  const selector = parseSelector(name, options);
  return runInSession(options, async (source) => {
    const { namespace = source.cluster.contextNamespace, globalNamespaces } = options;
    const resolution = await resolveNad(source, selector, { namespace, globalNamespaces }, options.local);
    printResult(options.output, resolution, (screen) =>
      screen.addText(buildNadKey(resolution.namespace, resolution.name)),
    );
    if (resolution.equivalents.length > 0) printDiagnostic(`Equivalent: ${resolution.equivalents.join(', ')}`);
    for (const warning of resolution.warnings) printDiagnostic(`Warning: ${warning}`);
  });
}
