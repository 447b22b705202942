import { compareText } from './order.ts';

/** An EPG's attachment to an AAEP (`infraRsFuncToEpg`). */
export interface Binding {
  dn: string;
  aaep: string;
  /** The EPG's DN. */
  epg: string;
  encap: string;
  /** `unknown`, unless it is a private VLAN. */
  primaryEncap: string;
  mode: string;
  state: string;
  modTs: string;
}

/** APIC omits objects that its user may not read, so `isVisible: false` does not prove a deletion. */
export type AaepView = { isVisible: true; bindings: readonly Binding[] } | { isVisible: false };

export interface EpgAnnotations {
  /** The raw value of `<id>-namespace`. */
  namespace?: string;
  /** The value of `<id>-nad`. */
  customName?: string;
}

export type EpgView = ({ isVisible: true } & EpgAnnotations) | { isVisible: false };

/** An EPG's intra-EPG isolation (`pcEnfPref`). It is `unknown` while it cannot be read from APIC. */
export type Isolation = 'isolated' | 'open' | 'unknown';

export interface IsolationIndex {
  /** By DN. */
  byEpg: ReadonlyMap<string, Isolation>;
  /** The value for an EPG that is not in `byEpg`. It is `unknown` while the list of isolated EPGs cannot be read. */
  fallback: 'open' | 'unknown';
}

export interface Fabric {
  /** By name. A monitored AAEP with no entry could not be read. */
  aaeps: ReadonlyMap<string, AaepView>;
  /** By DN. An EPG with no entry has no vmm-lite annotation or does not exist; only a direct read distinguishes the two. */
  epgs: ReadonlyMap<string, EpgView>;
  /** Set until the annotations have been listed once. An EPG with no entry in `epgs` may then have any annotation. */
  areAnnotationsUnread?: true;
  /** Absent if no EPG is isolated. Read it with `getEpgIsolation`. */
  isolation?: IsolationIndex;
  /** A sentence that names the controllers that are not fully fit; absent if all are. */
  degraded?: string;
}

export const getEpgIsolation = ({ isolation }: Pick<Fabric, 'isolation'>, epg: string): Isolation =>
  isolation ? (isolation.byEpg.get(epg) ?? isolation.fallback) : 'open';

/** The parts of the fabric that were read in the current reconcile. */
export interface Freshness {
  /** The AAEPs that were read with all their bindings. */
  aaeps: ReadonlySet<string>;
  /** Keys (`getBindingKey`) of the bindings that were queried individually. If the AAEP is unreadable, they are known to be absent. */
  bindings: ReadonlySet<string>;
  /** The EPGs that were read directly. */
  epgs: ReadonlySet<string>;
  /** Whether the full annotation list was read. */
  annotations: boolean;
}

/** The fabric state after a batch of reads. */
export interface FabricReadResult {
  fabric: Fabric;
  /** What is fresh in the current reconcile, including its earlier reads. */
  fresh: Freshness;
  /** Failed reads of a single AAEP or EPG. They block only the NADs that depend on them. */
  errors: Error[];
  /** Whether data that a plan requires is still loading in the background. */
  isLoading: boolean;
  /** Invalidated objects that are still being re-read. A write that depends on one must not be sent. */
  pendingReads?: {
    epgs: ReadonlySet<string>;
    /** Keys from `getBindingKey`. */
    bindings: ReadonlySet<string>;
  };
}

/**
 * The subject of an APIC event: a binding (`aaep` and `epg`), an EPG's annotations or isolation (`epg`), an AAEP
 * (`aaep`), or an unrecognized object (neither).
 */
export interface ChangeEvent {
  aaep?: string;
  epg?: string;
  /** The binding was deleted, so its EPG does not need to be read with it. */
  isDeletion?: true;
}

export interface BindingRead {
  aaep: string;
  epg: string;
  /** Confirming that the binding is not visible satisfies the read, which is possible even if the AAEP is unreadable. */
  isAbsenceSufficient?: true;
}

/** The reads that an operation requires or waits for. */
export interface FabricReads {
  aaeps?: readonly string[];
  bindings?: readonly BindingRead[];
  epgs?: readonly string[];
  annotations?: boolean;
}

/** Identifies an EPG's attachment to an AAEP, regardless of its parent `infraGeneric`. */
export const getBindingKey = ({ aaep, epg }: { aaep: string; epg: string }): string => `${aaep} ${epg}`;

export const getNamespaceAnnotationKey = (identifier: string): string => `${identifier}-namespace`;
export const getCustomNameAnnotationKey = (identifier: string): string => `${identifier}-nad`;

export function parseVlan(text: string | undefined): number | undefined {
  const vlan = text !== undefined && /^\d{1,4}$/.test(text) ? Number(text) : 0;
  return vlan >= 1 && vlan <= 4094 ? vlan : undefined;
}

export const compareBindings = (a: Binding, b: Binding): number => compareText(a.dn, b.dn);

export const parseEncapVlan = (encap: string): number | undefined =>
  encap.startsWith('vlan-') ? parseVlan(encap.slice('vlan-'.length)) : undefined;

/** Whether the binding's EPG was deleted; the AAEP keeps the relation. */
export const isDangling = (binding: Binding): boolean => binding.state === 'missing-target';
