import { serializeResult } from '../../../cli/output.ts';
import { buildAaepDn, formatEpgLabel, splitDn } from '../../../model/dn.ts';
import { formatList } from '../../../model/list.ts';
import type { OnboardSurvey } from '../../../observe/onboard/survey.ts';
import { escapeUnprintable } from '../../../runtime/text.ts';
import {
  groupBindingsByAaep,
  buildTenantTree,
  type WaveChange,
  type EpgChange,
  hasEpgChanges,
  isAnnotationUpdate,
  parseEpgNameOrEmpty,
} from '../change.ts';

/** Nexus-as-Code cannot merge a new value over an existing one, so the user must edit the existing file. */
export const listManualEdits = ({ epgs, annotationKey }: WaveChange): string[] =>
  epgs
    .filter(isAnnotationUpdate)
    .map(
      ({ epg, annotation }) =>
        `Edit by hand: in the tag_annotations of ${formatEpgLabel(epg)}, set ${annotationKey} to ${JSON.stringify(annotation.after)}.`,
    );

/**
 * Describes the objects that `change` does not create, but that removing its file would delete. Nexus-as-Code adopts
 * every parent that the file names, and deletes an AAEP's `gen-default` with the last binding that it manages there.
 */
export function listAdoptedObjects({ terraformDns, bindings }: OnboardSurvey, change: WaveChange): string[] {
  const describeUnmanaged = (kind: string, dn: string, name: string): string[] =>
    terraformDns.has(dn) ? [] : [`${kind} ${name} (${dn}), which Terraform does not manage`];
  const tenantObjects = change.epgs.filter(hasEpgChanges).flatMap(({ epg }) => {
    const [{ tenant, app }, appDn] = [parseEpgNameOrEmpty(epg), splitDn(epg).parent];
    return [
      ...describeUnmanaged('tenant', splitDn(appDn).parent, tenant),
      ...describeUnmanaged('application profile', appDn, `${tenant}/${app}`),
      ...describeUnmanaged('EPG', epg, formatEpgLabel(epg)),
    ];
  });
  const aaepObjects = [...groupBindingsByAaep(change).keys()].flatMap((aaep) => {
    const otherEpgs = bindings
      .filter(({ dn }) => dn.startsWith(`${buildAaepDn(aaep)}/gen-default/`) && !terraformDns.has(dn))
      .map(({ epg }) => formatEpgLabel(epg));
    return [
      ...describeUnmanaged('AAEP', buildAaepDn(aaep), aaep),
      ...(otherEpgs.length > 0
        ? [`gen-default of AAEP ${aaep}, with other tools' bindings of ${formatList(otherEpgs)}`]
        : []),
    ];
  });
  return [...new Set(tenantObjects), ...aaepObjects];
}

/** Formats `change` as a Nexus-as-Code data file. An item merges with an existing one only if `name` is its only scalar. */
export function formatNac(change: WaveChange): string {
  const buildEpg = (epgChange: EpgChange): object => ({
    name: parseEpgNameOrEmpty(epgChange.epg).epg,
    ...(epgChange.joinsDomain && { physical_domains: [change.domain.name] }),
    ...(epgChange.namespaces.length > 0 &&
      !isAnnotationUpdate(epgChange) && {
        tag_annotations: [{ key: change.annotationKey, value: epgChange.annotation.after }],
      }),
  });
  const tenants = buildTenantTree(
    change,
    (name, application_profiles: object[]) => ({ name, application_profiles }),
    (name, epgs) => ({ name, endpoint_groups: epgs.map(buildEpg) }),
  );
  const aaeps = [...groupBindingsByAaep(change)].map(([name, bindings]) => ({
    name,
    endpoint_groups: bindings.map(({ epg: dn, vlan }) => {
      const { tenant, app, epg } = parseEpgNameOrEmpty(dn);
      return { tenant, application_profile: app, endpoint_group: epg, vlan, mode: 'regular' };
    }),
  }));
  const apic = { ...(tenants.length > 0 && { tenants }), ...(aaeps.length > 0 && { access_policies: { aaeps } }) };
  const headerComments = [
    'For Nexus-as-Code, in a release after 2.0.0. To undo the wave, delete the tag_annotations below.',
    'Removing this file also deletes its domains and bindings, even if another cluster depends on them by then.',
    ...listManualEdits(change),
  ];
  return (
    headerComments.map((comment) => `# ${escapeUnprintable(comment)}\n`).join('') + serializeResult('yaml', { apic })
  );
}
