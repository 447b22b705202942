import { ENDPOINT } from '../../../catalog/fabric.ts';
import { projectShape, link, REDACTED_TEXT } from '../../../catalog/shape.ts';
import { POD, VM, VM_INSTANCE } from '../../../catalog/workloads.ts';
import {
  type ApicRead,
  type ClusterRead,
  isSetupFailure,
  type SetupFailure,
  type Snapshot,
  type StoredConfiguration,
} from '../../../observe/snapshot/format.ts';
import { type CapturedFailure, listErrorCodes } from '../failure.ts';
import { rewriteSnapshot } from '../rewrite.ts';
import { Pseudonyms } from './pseudonyms.ts';

/** Keeps only the error codes, because an error message can name hosts, users and objects. */
const redactMessage = (failure: CapturedFailure): string => [...listErrorCodes(failure), REDACTED_TEXT].join(' ');

const anonymizeSetupFailure = (failure: SetupFailure): SetupFailure => ({
  ...failure,
  message: `The configuration or the APIC credentials could not be loaded (${failure.kind}). ${redactMessage(failure)}`,
});

function anonymizeConfiguration({ apic, rules, daemon }: StoredConfiguration, names: Pseudonyms): StoredConfiguration {
  const hosts = apic.hosts.map((host) => `https://${names.mapName('host', host)}.invalid`);
  const links = projectShape(rules.network, { bridge: link, replacesBridge: link, physicalNetwork: link }, names);
  return {
    apic: { ...apic, hosts, username: names.mapName('name', apic.username) },
    rules: { ...rules, identifier: names.mapIdentifier(rules.identifier), network: { ...rules.network, ...links } },
    daemon,
  };
}

const anonymizeApicRead = ({ failure, ...read }: ApicRead): ApicRead => ({
  ...read,
  failure: failure && { ...failure, message: `APIC: ${failure.fault}. ${redactMessage(failure)}` },
});

const anonymizeClusterRead = ({ failure, ...read }: ClusterRead, names: Pseudonyms): ClusterRead => ({
  ...read,
  namespace: read.namespace && names.mapNamespace(read.namespace),
  failure: failure && { ...failure, message: `GET ${read.api}/${read.plural}: ${redactMessage(failure)}` },
});

function replaceNames(snapshot: Snapshot, names: Pseudonyms): Snapshot {
  const { configuration, apic, cluster, versions, ...rest } = rewriteSnapshot(snapshot, names);
  return {
    ...rest,
    anonymized: true,
    // A distribution can append arbitrary text to the version number.
    versions: { ...versions, kubernetes: versions.kubernetes?.match(/^v[\d.]+/)?.[0] },
    contextNamespace: names.mapNamespace(rest.contextNamespace),
    configuration: isSetupFailure(configuration)
      ? anonymizeSetupFailure(configuration)
      : anonymizeConfiguration(configuration, names),
    apic: isSetupFailure(apic) ? anonymizeSetupFailure(apic) : apic.map(anonymizeApicRead),
    cluster: cluster.map((read) => anonymizeClusterRead(read, names)),
  };
}

/** Endpoints are the majority of APIC's objects, and no result of a plan depends on them. */
export function omitEndpoints({ apic, ...rest }: Snapshot): Snapshot {
  const clearEndpointObjects = (read: ApicRead): ApicRead =>
    read.classes.includes(ENDPOINT.cls) ? { ...read, objects: [] } : read;
  return { ...rest, apic: isSetupFailure(apic) ? apic : apic.map(clearEndpointObjects) };
}

/** Returns `snapshot` with its names and addresses replaced. The mapping to the originals is never persisted. */
export function anonymizeSnapshot(snapshot: Snapshot, names = new Pseudonyms()): Snapshot {
  if (!isSetupFailure(snapshot.configuration)) names.clusterIdentifier = snapshot.configuration.rules.identifier;
  // The sort order of names can affect a plan, so a first run collects the names. It skips workloads and endpoints,
  // which are most of a snapshot and whose order has no effect.
  const bulkPlurals: string[] = [POD.plural, VM.plural, VM_INSTANCE.plural];
  const cluster = snapshot.cluster.filter(({ plural }) => !bulkPlurals.includes(plural));
  replaceNames({ ...omitEndpoints(snapshot), cluster }, names);
  names.assignPseudonyms();
  return replaceNames(snapshot, names);
}
