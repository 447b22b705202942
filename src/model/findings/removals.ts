// Formats the findings that orphan a NAD. Some of them also block a new NAD.
import { formatEpgLabel } from '../dn.ts';
import { quoteText } from '../list.ts';
import { describeExpectedBinding, type ExpectedBinding } from './bindings.ts';

interface UnlistedAaep {
  aaep: string;
  /** An AAEP that the monitor lists and APIC has not returned, which may be a misspelling of `aaep`. */
  missingAaep: { name: string; isRead: boolean } | undefined;
}

interface EpgAnnotation {
  epg: string;
  annotationKey: string;
}

function formatUnlistedAaep({ aaep, missingAaep }: UnlistedAaep): string {
  const detail = `The AaepMonitor does not list AAEP ${aaep}.`;
  if (!missingAaep) return detail;
  const state = missingAaep.isRead ? 'is not visible in APIC' : 'has not been read';
  return `${detail} It lists ${JSON.stringify(missingAaep.name)}, which ${state}.`;
}

function formatRemovedAnnotation(finding: EpgAnnotation & { areAnnotationsHidden?: boolean }): string {
  const detail = `EPG ${formatEpgLabel(finding.epg)} has no annotation ${finding.annotationKey}.`;
  return finding.areAnnotationsHidden
    ? `${detail} No annotation is visible on any EPG, so the APIC user may have lost the privilege to read annotations.`
    : detail;
}

export const REMOVAL_FORMATTERS = {
  CRDeleted: () => 'The AaepMonitor was deleted.',
  MonitorMissing: () => 'There is no AaepMonitor.',
  AaepRemovedFromCR: (finding: UnlistedAaep | { expected: ExpectedBinding }) =>
    'expected' in finding
      ? `${describeExpectedBinding(finding.expected)}, but that AAEP is not monitored.`
      : formatUnlistedAaep(finding),
  AaepNotFound: ({ aaep }: { aaep: string }) => `AAEP ${aaep} is not visible in APIC.`,
  AaepEpgDetached: ({ epg, aaep }: { epg: string; aaep: string }) =>
    `EPG ${formatEpgLabel(epg)} is not attached to AAEP ${aaep}.`,
  EpgDeleted: ({ epg }: { epg: string }) => `EPG ${formatEpgLabel(epg)} was deleted.`,
  EpgNotFound: ({ epg }: { epg: string }) => `EPG ${formatEpgLabel(epg)} is not visible in APIC.`,
  IdentifierChanged: ({ nadIdentifier, identifier }: { nadIdentifier: string; identifier: string }) =>
    `The NAD was created for the identifier ${JSON.stringify(nadIdentifier)}, and cno_identifier is now "${identifier}".`,
  InvalidVlan: ({ encap }: { encap: string }) => `The binding's encap is ${quoteText(encap)}.`,
  InvalidNamespace: ({ item }: { item: string }) =>
    item
      ? `The EPG's annotation lists ${quoteText(item)}, which is not a valid namespace name.`
      : "The EPG's annotation is empty.",
  NamespaceAnnotationRemoved: formatRemovedAnnotation,
  NamespaceAnnotationModified: ({ epg, annotationKey, namespace }: EpgAnnotation & { namespace: string }) =>
    `The annotation ${annotationKey} of EPG ${formatEpgLabel(epg)} no longer lists ${namespace}.`,
  NamespaceNotAllowed: ({ epg, namespace }: { epg: string; namespace: string }) =>
    `No rule of the monitor allows EPG ${formatEpgLabel(epg)} in namespace ${namespace}.`,
  AaepEpgAttachedWithVlanInUse: ({ vlan }: { vlan: number }) =>
    `VLAN ${vlan} is reserved for the cluster (kubeapi_vlan).`,
  AaepEpgAttachedWithOverlappingVlan: ({
    vlan,
    vlanOwner,
  }: {
    vlan: number;
    vlanOwner: { aaep: string; epg: string };
  }) => `EPG ${formatEpgLabel(vlanOwner.epg)} owns VLAN ${vlan} of AAEP ${vlanOwner.aaep}.`,
};
