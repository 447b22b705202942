import { AAEP, APP_PROFILE, BINDING, FABRIC_SETTINGS, TENANT } from '../../catalog/fabric.ts';
import { BINDING_PARENT } from '../../catalog/onboard.ts';
import { buildAaepDn, formatEpgLabel, parseAaepDn } from '../../model/dn.ts';
import type { Binding } from '../../model/fabric.ts';
import type { AbsentMonitor } from '../../model/monitor.ts';
import type { Namespace } from '../../model/namespace.ts';
import type { NadIndex, ObservedMonitor } from '../../model/observation/cluster.ts';
import type { Domains } from '../../model/observation/fabric.ts';
import type { Observation } from '../../model/observation/observation.ts';
import type { NetworkSettings, Rules } from '../../model/settings.ts';
import type { VlanUse } from '../../model/vlan-use.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { RejectedError } from '../../runtime/errors.ts';
import { readDomains } from '../domains.ts';
import { extractBindings } from '../fabric.ts';
import { observeParts } from '../observe.ts';
import { type FabricSource, requireValue, type ObservationSource } from '../source.ts';
import { readVlanUses } from './vlan-uses.ts';
import {
  type EpgsAndPortGroups,
  type NamespaceAnnotations,
  parseManager,
  readEpgsAndPortGroups,
  readNamespaceAnnotations,
} from './vmware.ts';

export type SurveyRules = Pick<Rules, 'identifier' | 'kubeapiVlan'>;

export interface ClusterSurvey extends Pick<Observation, 'nodes' | 'nodeStates'> {
  network: NetworkSettings;
  monitor: ObservedMonitor | AbsentMonitor;
  namespaces: ReadonlyMap<string, Namespace>;
  nads: NadIndex['byKey'];
}

/** All inputs for computing an onboarding wave. */
export interface OnboardSurvey extends EpgsAndPortGroups, Domains, NamespaceAnnotations, SurveyRules {
  aaeps: readonly string[];
  /** The AAEPs that have no `gen-default` yet. */
  aaepsWithoutGeneric: readonly string[];
  bindings: readonly Binding[];
  /** The DNs of the tenants, application profiles, EPGs, AAEPs and bindings that Terraform manages. */
  terraformDns: ReadonlySet<string>;
  /** Whether APIC rejects an EPG's domain whose pool overlaps the pool of another of its domains. */
  validatesOverlaps: boolean;
  /** The VLANs that are in use in the fabric. */
  uses: readonly VlanUse[];
  /** True for an export, which does not contain the VLANs that APIC has allocated to port groups. */
  lacksPortGroups: boolean;
  /** Absent when a fabric is assessed from its export alone. */
  cluster?: ClusterSurvey;
}

export async function readClusterSurvey(source: ObservationSource): Promise<ClusterSurvey> {
  const observation = await observeParts(source, [
    'configuration',
    'monitor',
    'namespaces',
    'nads',
    'nodes',
    'nodeStates',
  ]);
  const { nodes, nodeStates } = observation;
  // A retry may return the nodes' VLANs. Missing RBAC permissions and a cluster without NMState are reported with the wave.
  if (nodeStates.state === 'failed') requireValue(nodeStates);
  return {
    network: requireValue(observation.configuration).rules.network,
    monitor: requireValue(observation.monitor),
    namespaces: requireValue(observation.namespaces),
    nads: requireValue(observation.nads).byKey,
    nodes,
    nodeStates,
  };
}

/** Throws if any read fails, or if a bound EPG is not visible, because objects that are not visible may use VLANs. */
export async function readFabricSurvey(
  fabric: FabricSource,
  { identifier, kubeapiVlan }: SurveyRules,
): Promise<OnboardSurvey> {
  const vmwareRead = readEpgsAndPortGroups(fabric);
  // A pool may overlap the pool of any domain of an EPG, including a domain that no AAEP has.
  const selectDomains = async (domainsOfAaep: Domains['domainsOfAaep']): Promise<string[]> => [
    ...[...domainsOfAaep.values()].flat(),
    ...(await vmwareRead).epgs.values().flatMap(({ domains }) => domains),
  ];
  const [vmware, domains, uses, annotations, profiles, bindingObjects, tenants, apps, settings] =
    await awaitAllThenThrow([
      vmwareRead,
      readDomains(fabric, { selectDomains }),
      readVlanUses(fabric),
      readNamespaceAnnotations(fabric, identifier),
      fabric.read(AAEP, { children: [BINDING_PARENT] }),
      fabric.read(BINDING),
      fabric.read(TENANT),
      fabric.read(APP_PROFILE),
      fabric.read(FABRIC_SETTINGS),
    ]);
  const bindings = extractBindings(bindingObjects);
  // An export has no `state` on bindings, and all of its EPGs are visible.
  const formedDns = new Set(
    bindingObjects.listByClass(BINDING).flatMap(({ dn, state }) => (state === 'formed' ? dn : [])),
  );
  const invisibleBinding = bindings.find(
    ({ dn, epg }) => formedDns.has(dn) && !vmware.epgs.has(epg) && !epg.startsWith('uni/tn-infra/'),
  );
  if (invisibleBinding) {
    throw new RejectedError(
      `EPG ${formatEpgLabel(invisibleBinding.epg)} is bound to an AAEP but is not visible in APIC, so VLANs that are in use may not be visible either. Give the APIC user the role read-all in the security domain all.`,
    );
  }
  const aaeps = profiles.listByClass(AAEP).flatMap(({ dn }) => parseAaepDn(dn) ?? []);
  const aaepsWithoutGeneric = aaeps.filter((aaep) => !profiles.has(`${buildAaepDn(aaep)}/gen-default`));
  const annotatedObjects = [
    ...[...tenants.listByClass(TENANT), ...apps.listByClass(APP_PROFILE)],
    ...[...profiles.listByClass(AAEP), ...bindingObjects.listByClass(BINDING)],
  ];
  const terraformDns = new Set([
    ...annotatedObjects.flatMap(({ dn, annotation }) => (parseManager(annotation) === 'Terraform' ? dn : [])),
    ...vmware.epgs.entries().flatMap(([dn, { manager }]) => (manager === 'Terraform' ? [dn] : [])),
  ]);
  const validatesOverlaps = settings.listByClass(FABRIC_SETTINGS)[0]?.validateOverlappingVlans === 'yes';
  return {
    ...{ ...vmware, ...domains, ...uses, ...annotations, identifier, kubeapiVlan },
    ...{ aaeps, aaepsWithoutGeneric, bindings, terraformDns, validatesOverlaps },
  };
}
