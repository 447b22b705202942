import { formatEpgLabel, parseEpgDn } from '../../model/dn.ts';
import { parseEncapVlan } from '../../model/fabric.ts';
import { formatList } from '../../model/list.ts';
import { GLOBAL_NAMESPACES, parseNamespaceList } from '../../model/namespace.ts';
import { hasEpgChanges, isAnnotationUpdate, isEmptyChange, parseEpgNameOrEmpty } from './change.ts';
import { fillTemplate, expandNamespaceTemplate } from './namespace.ts';
import type { OnboardSurvey } from '../../observe/onboard/survey.ts';
import type { WaveStep, Wave } from './wave.ts';

/** Returns one warning that lists the EPGs of all `steps`, or none if `steps` is empty. */
function warnAboutEpgs(steps: readonly WaveStep[], formatWarning: (epgs: string) => string): string[] {
  return steps.length > 0 ? [formatWarning(formatList(steps.map(({ epg }) => formatEpgLabel(epg))))] : [];
}

/** Names that differ only in case or punctuation expand to the same namespace, although the template implies one each. */
function warnAboutNameCollisions(steps: readonly WaveStep[]): string[] {
  const names = steps.flatMap(({ epg, templates }) =>
    templates.map((template) => ({
      rawName: fillTemplate(template, (part) => parseEpgDn(epg)?.[part] ?? ''),
      namespace: expandNamespaceTemplate(template, epg),
      template,
    })),
  );
  return [...Map.groupBy(names, ({ template, namespace }) => `${template} ${namespace}`).values()].flatMap((group) => {
    const rawNames = [...new Set(group.map(({ rawName }) => rawName))];
    return rawNames.length > 1 ? `${formatList(rawNames, ' and ')} become one namespace, ${group[0]?.namespace}.` : [];
  });
}

/** A user who may start a VM in a namespace can attach it to any network that has a NAD there. */
function warnAboutSharedNamespaces({ annotations }: OnboardSurvey, steps: readonly WaveStep[]): string[] {
  const added = steps.flatMap(({ epg, change }) => change.namespaces.map((namespace) => ({ epg, namespace })));
  const existing = [...annotations].flatMap(([epg, value]) =>
    parseNamespaceList(value).valid.map((namespace) => ({ epg, namespace })),
  );
  const epgsByNamespace = Map.groupBy([...added, ...existing], ({ namespace }) => namespace);
  return [...new Set(added.map(({ namespace }) => namespace))].flatMap((namespace) => {
    if (GLOBAL_NAMESPACES.includes(namespace))
      return `Every workload of the cluster may use the NADs in the namespace ${namespace}. Choose another, unless these networks are for everybody.`;
    const tenants = [
      ...new Set(epgsByNamespace.get(namespace)?.map(({ epg }) => parseEpgNameOrEmpty(epg).tenant)),
    ].sort();
    return tenants.length > 1
      ? `The namespace ${namespace} would mix the tenants ${formatList(tenants)}: a VM there can join the networks of each. With {tenant} in its name, each gets its own.`
      : [];
  });
}

function warnAboutVlanMismatches({ bindings }: OnboardSurvey, steps: readonly WaveStep[]): string[] {
  const bindingsByEpg = Map.groupBy(bindings, ({ epg }) => epg);
  return steps.flatMap(({ epg, vlan, change }) => {
    const mismatchedBinding = bindingsByEpg.get(epg)?.find(({ encap }) => (parseEncapVlan(encap) ?? vlan) !== vlan);
    return mismatchedBinding && change.bindings.length > 0
      ? `${formatEpgLabel(epg)} gets VLAN ${vlan}, though it has ${parseEncapVlan(mismatchedBinding.encap)} on AAEP ${mismatchedBinding.aaep}.`
      : [];
  });
}

function warnAboutSkippedChecks({ lacksPortGroups, cluster, kubeapiVlan, identifier }: OnboardSurvey): string[] {
  const exportWarning =
    "An export lacks later changes, and the VLANs that APIC has allocated to port groups. So no VLAN is allocated from a VMM domain's dynamic blocks.";
  const clusterWarning = `No cluster was read. Not checked: the monitor's AAEPs and its spec.allow, namespaces, the VLANs and workloads of NADs, and the nodes' sub-interfaces and trunks.`;
  const configWarning = `No kubeapi_vlan is known, and the annotation is assumed to be ${identifier}-namespace. Pass --config if it differs.`;
  return [
    lacksPortGroups && exportWarning,
    !cluster && clusterWarning,
    !cluster && !kubeapiVlan && configWarning,
  ].filter((warning) => warning !== false);
}

function warnAboutOverlaps({ overlaps }: Wave, steps: readonly WaveStep[]): string[] {
  const affectedSteps = steps.filter(
    ({ epg, vlan, change }) => vlan && !isEmptyChange(change) && !overlaps.createOutsidePredicate(epg)(vlan),
  );
  return [...Map.groupBy(affectedSteps, ({ epg }) => overlaps.formatOverlap(epg))].flatMap(([overlap, group]) =>
    warnAboutEpgs(
      group,
      (epgs) => `${epgs}: ${overlap} Its VLAN is in the overlap, so vPC peers may drop its packets.`,
    ),
  );
}

/** The warnings to show before the wave, or its undo, is applied in the format `output`. */
export function listWaveWarnings(wave: Wave, output: string, isUndo: boolean): string[] {
  const { survey, steps, warnings } = wave;
  const unblockedSteps = steps.filter(({ blocker }) => !blocker);
  const changedSteps = unblockedSteps.filter(({ change }) => hasEpgChanges(change));
  const commonWarnings = [
    ...warnAboutSkippedChecks(survey),
    ...warnings,
    ...warnAboutEpgs(
      changedSteps.filter(({ change }) => change.isTerraformManaged && output !== 'terraform'),
      (epgs) =>
        output === 'nac'
          ? `Terraform manages ${epgs}. Unless Nexus-as-Code is what runs it, use -o terraform.`
          : `Terraform manages ${epgs}, and its next apply may revert this change. Make the change there: -o terraform and -o nac print the lines to add.`,
    ),
  ];
  if (isUndo) return commonWarnings;
  return [
    ...commonWarnings,
    ...wave.allocationWarnings,
    ...warnAboutOverlaps(wave, unblockedSteps),
    ...warnAboutVlanMismatches(survey, unblockedSteps),
    ...warnAboutNameCollisions(unblockedSteps),
    ...warnAboutSharedNamespaces(survey, unblockedSteps),
    ...warnAboutEpgs(
      unblockedSteps.filter(({ portGroup }) => portGroup?.allowsMicroSegments),
      (epgs) =>
        `Micro-segmentation is allowed in ${epgs}. A VM that its vCenter attributes put in another EPG will leave that one.`,
    ),
    ...warnAboutEpgs(
      unblockedSteps.filter(({ change }) => isAnnotationUpdate(change)),
      (epgs) =>
        `This changes the annotation of ${epgs}. A wave or an undo that you printed earlier for the same EPG would overwrite it, so print that again before you apply it. A playbook is safe as it is. Remove Terraform files in the reverse order of their waves.`,
    ),
  ];
}
