import { type Binding, type FabricReads, isDangling, getNamespaceAnnotationKey } from '../../model/fabric.ts';
import type { Finding } from '../../model/findings/finding.ts';
import { KEY, type ManagedNad } from '../../model/nad.ts';
import type { RemovalReason } from '../../model/reason.ts';
import { getAllowRules, type Candidates, isNadDisallowed } from '../candidates.ts';
import type { Candidate, PlanInput, Removal } from '../types.ts';

const buildRemoval = (
  confidence: Removal['confidence'],
  finding: Finding<RemovalReason>,
  preconditions: FabricReads = {},
): Removal => ({
  ...finding,
  confidence,
  preconditions,
});

/** Finds why `nad` is orphaned, by every rule except VLAN ownership. The checks are in order of precedence. */
export function findRemoval(input: PlanInput, candidates: Candidates, nad: ManagedNad): Removal | undefined {
  const { monitor, fabric } = input;
  const { aaep, epg } = nad.owner;
  if (monitor.kind === 'absent') {
    return (monitor.wasDeletionObserved || nad.annotations[KEY.syncReason] === 'CRDeleted') && monitor.isCrdRetained
      ? buildRemoval('explicit', { reason: 'CRDeleted' })
      : buildRemoval('unconfirmed', { reason: 'MonitorMissing' });
  }
  if (!monitor.aaeps.includes(aaep)) {
    const name = monitor.aaeps.toSorted().find((listed) => !fabric.aaeps.get(listed)?.isVisible);
    const missingAaep = name === undefined ? undefined : { name, isRead: fabric.aaeps.has(name) };
    return buildRemoval(
      missingAaep ? 'unconfirmed' : 'explicit',
      { reason: 'AaepRemovedFromCR', aaep, missingAaep },
      { aaeps: monitor.aaeps },
    );
  }
  const bindings = candidates.aaeps.get(aaep)?.byEpg;
  if (!bindings) return buildRemoval('unconfirmed', { reason: 'AaepNotFound', aaep }, { aaeps: [aaep] });
  const candidate = bindings.get(epg);
  if (!candidate) return buildRemoval('confirmed', { reason: 'AaepEpgDetached', epg, aaep }, { bindings: [nad.owner] });
  const result = evaluateBinding(input, candidate, nad);
  if (!result) return undefined;
  const [confidence, finding] = result;
  const preconditions = { bindings: [nad.owner], epgs: [epg] };
  if (finding.reason !== 'NamespaceAnnotationRemoved' || !hasMultipleEpgs(input, candidates))
    return buildRemoval(confidence, finding, preconditions);
  const annotationReads = { ...preconditions, annotations: true };
  if (hasVisibleAnnotation(fabric.epgs)) return buildRemoval(confidence, finding, annotationReads);
  return buildRemoval(
    'unconfirmed',
    { ...finding, areAnnotationsHidden: true, unconfirmedCause: 'annotations' },
    annotationReads,
  );
}

function hasMultipleEpgs({ monitor, namespaces }: PlanInput, { nads }: Candidates): boolean {
  let firstEpg: string | undefined;
  const isOtherEpg = (nad: ManagedNad): boolean =>
    nad.owner.epg !== firstEpg &&
    !isNadDisallowed(getAllowRules(monitor), namespaces, nad) &&
    (firstEpg ??= nad.owner.epg) !== nad.owner.epg;
  return nads.some(isOtherEpg);
}

function hasVisibleAnnotation(epgs: PlanInput['fabric']['epgs']): boolean {
  for (const epg of epgs.values()) if (epg.isVisible && (epg.namespace ?? epg.customName) !== undefined) return true;
  return false;
}

function evaluateBinding(
  { rules }: PlanInput,
  { binding, epg, namespaces, allowedNamespaces, vlan }: Candidate,
  nad: ManagedNad,
): [Removal['confidence'], Finding<RemovalReason>] | undefined {
  if (allowedNamespaces.includes(nad.namespace) && vlan !== undefined && vlan !== rules.kubeapiVlan) return undefined;
  const annotationKey = getNamespaceAnnotationKey(rules.identifier);
  if (!epg?.isVisible) {
    // An EPG that the annotation list omits may just be unannotated, so its removal is unconfirmed until a direct read.
    return epg && isDangling(binding)
      ? ['confirmed', { reason: 'EpgDeleted', epg: binding.epg }]
      : ['unconfirmed', { reason: 'EpgNotFound', epg: binding.epg }];
  }
  const identifierChange = checkIdentifier(rules.identifier, nad);
  if (identifierChange) return ['unconfirmed', identifierChange];
  if (vlan === undefined) return ['unconfirmed', { reason: 'InvalidVlan', encap: binding.encap }];
  if (!namespaces) return ['confirmed', { reason: 'NamespaceAnnotationRemoved', epg: binding.epg, annotationKey }];
  const { namespace } = nad;
  if (allowedNamespaces.includes(namespace)) return ['confirmed', { reason: 'AaepEpgAttachedWithVlanInUse', vlan }];
  if (namespaces.valid.includes(namespace))
    return ['unconfirmed', { reason: 'NamespaceNotAllowed', epg: binding.epg, namespace }];
  // An invalid item may be a misspelling of the NAD's namespace.
  const [item] = namespaces.invalid;
  if (item !== undefined) return ['unconfirmed', { reason: 'InvalidNamespace', item }];
  return ['confirmed', { reason: 'NamespaceAnnotationModified', epg: binding.epg, annotationKey, namespace }];
}

function checkIdentifier(identifier: string, nad: ManagedNad): Finding<RemovalReason> | undefined {
  const nadIdentifier = nad.annotations[KEY.identifier];
  if (nadIdentifier === undefined || nadIdentifier === identifier) return undefined;
  return { reason: 'IdentifierChanged', nadIdentifier, identifier };
}

/** Builds the removal of a NAD whose `vlan` is owned by `vlanOwner`, another EPG's binding. */
export function buildOverlapRemoval({ rules }: PlanInput, nad: ManagedNad, vlan: number, vlanOwner: Binding): Removal {
  const identifierChange = checkIdentifier(rules.identifier, nad);
  const preconditions = { bindings: [nad.owner, vlanOwner], epgs: [nad.owner.epg, vlanOwner.epg] };
  return buildRemoval(
    identifierChange ? 'unconfirmed' : 'confirmed',
    identifierChange ?? { reason: 'AaepEpgAttachedWithOverlappingVlan', vlan, vlanOwner },
    preconditions,
  );
}
