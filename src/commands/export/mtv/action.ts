import type { ReportOptions } from '../../../cli/arguments.ts';
import { printResult, printDiagnostic } from '../../../cli/output.ts';
import { runInSession } from '../../../cli/session.ts';
import { computeHealth } from '../../../model/health.ts';
import { formatList } from '../../../model/list.ts';
import { getReadValue, type Read } from '../../../model/read.ts';
import { requireNads } from '../../../observe/namespace.ts';
import { observeParts } from '../../../observe/observe.ts';
import {
  type EpgsAndPortGroups,
  readEpgsAndPortGroups,
  readNamespaceAnnotations,
  readVCenters,
  type VCenter,
} from '../../../observe/onboard/vmware.ts';
import { tryRead, requireValue, type ObservationSource } from '../../../observe/source.ts';
import { formatCount } from '../../../observe/messages.ts';
import { awaitAllThenThrow } from '../../../runtime/async.ts';
import { RejectedError, UsageError } from '../../../runtime/errors.ts';
import { resolveDestinations, buildNetworkMap, type MtvReference } from './network-map.ts';
import { createPortGroupResolver, createDefaultNameResolver } from './sources.ts';

export interface MtvOptions extends ReportOptions {
  namespace: string;
  sourceProvider: MtvReference;
  destinationProvider?: MtvReference;
  name?: string;
  vmmDomain?: string;
  delimiter: string;
  globalNamespaces: string[];
}

const SECOND_NIC_NOTE =
  "Note: MTV 2.12.6 to 5.0.1 silently drops a VM's second NIC on the same port group. Add that NIC again after the migration, or give the map a second entry for the port group, with a second NAD.";

interface VmwareInventory extends EpgsAndPortGroups {
  annotations: ReadonlyMap<string, string>;
  getVCenter: (domain: string) => VCenter;
}

async function readVmwareInventory(source: ObservationSource): Promise<VmwareInventory> {
  const [fabric, { rules }] = await awaitAllThenThrow([source.getFabric(), source.getConfiguration()]);
  const [portGroups, { annotations }, getVCenter] = await awaitAllThenThrow([
    readEpgsAndPortGroups(fabric),
    readNamespaceAnnotations(fabric, rules.identifier),
    readVCenters(fabric),
  ]);
  return { ...portGroups, annotations, getVCenter };
}

/** Finds the VMware domain with port groups for `epgs`. If there is none, any domain yields the same empty map. */
function findDomain({ portGroups }: VmwareInventory, epgs: ReadonlyMap<string, unknown>): string | undefined {
  const matchingDomains = [...portGroups].flatMap(([name, domainPortGroups]) =>
    domainPortGroups.some(({ epg }) => epgs.has(epg)) ? name : [],
  );
  if (matchingDomains.length > 1) {
    throw new UsageError(
      `These EPGs are in the VMware domains ${formatList(matchingDomains)}. Choose the source domain with --vmm-domain.`,
    );
  }
  return matchingDomains[0] ?? [...portGroups.keys()][0];
}

const listDomainEpgs = (vmware: VmwareInventory | undefined, domain = ''): string[] =>
  vmware?.portGroups.get(domain)?.map(({ epg }) => epg) ?? [];

function formatGuessedNamesWarning(read: Read<VmwareInventory>): string {
  const cause = read.state === 'ok' ? 'No VMware domain is visible in APIC.' : `APIC cannot be read: ${read.cause}`;
  return `Warning: the port groups' names are guessed, and one that vCenter lacks invalidates the map. ${cause}`;
}

export function showNetworkMap(options: MtvOptions): Promise<void> {
  const { namespace, globalNamespaces, sourceProvider, vmmDomain } = options;
  return runInSession(options, async (source) => {
    const [observation, vmwareRead] = await awaitAllThenThrow([
      observeParts(source, ['nads', 'monitor']),
      tryRead(readVmwareInventory(source)),
    ]);
    const vmware = vmmDomain ? requireValue(vmwareRead) : getReadValue(vmwareRead);
    const nads = requireNads(
      observation.nads,
      undefined,
      'The map is built from all of them, so request that RBAC permission.',
    );
    const monitor = observation.monitor.state === 'denied' ? undefined : requireValue(observation.monitor);
    const problems = monitor?.kind === 'present' ? computeHealth(monitor).problems : [];
    const { destinations, knownEpgs } = resolveDestinations(nads, problems, vmware?.annotations ?? new Map(), {
      namespace,
      globalNamespaces,
    });

    const domain = vmmDomain ?? (vmware && findDomain(vmware, destinations));
    const resolveSource =
      vmware && domain
        ? createPortGroupResolver(vmware, domain, vmware.getVCenter)
        : createDefaultNameResolver(knownEpgs, options.delimiter);
    if (!domain) printDiagnostic(formatGuessedNamesWarning(vmwareRead));
    const request = {
      name: options.name ?? `aci-${namespace}`,
      source: sourceProvider,
      destination: options.destinationProvider ?? { namespace: sourceProvider.namespace, name: 'host' },
    };
    const { networkMap, messages } = buildNetworkMap(request, destinations, resolveSource);
    const excludedCount = new Set([...knownEpgs, ...listDomainEpgs(vmware, domain)]).size - destinations.size;
    if (excludedCount > 0)
      printDiagnostic(`Excluded: ${formatCount(excludedCount, 'EPG')} not published to ${namespace}.`);
    for (const message of messages) printDiagnostic(message);
    if (networkMap.spec.map.length === 0) {
      throw new RejectedError(
        `No EPG has a port group and a NAD that VMs in ${namespace} may use. vmm-lite onboard shows what they lack.`,
      );
    }
    printDiagnostic(SECOND_NIC_NOTE);
    printResult(options.output, networkMap);
  });
}
