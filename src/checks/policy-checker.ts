import { getNadVlan } from '../model/nad-vlan.ts';
import { KEY, type ManagedNad, type Nad, getSyncState } from '../model/nad.ts';
import type { FabricFacts } from '../model/observation/fabric.ts';
import type { Observation } from '../model/observation/observation.ts';
import { isPlacementResource } from '../model/placement.ts';
import { isReadFailure, type ReadFailure, getReadValue } from '../model/read.ts';
import { type BindingCheck, type BindingQuery, BindingIndex } from './bindings.ts';
import { checkDomain, checkEpg, checkFaults, listBindingFaults } from './fabric.ts';
import {
  buildFindingsResult,
  hasFailed,
  markIncomplete,
  buildNotCheckedResult,
  buildAbsentRead,
  buildSkipResult,
  type CheckResult,
  appendNote,
  mergeResults,
} from './finding.ts';

/** With `bindings`, a workload on a node whose AAEP is not monitored can also be evaluated. */
export type PolicyInput = FabricFacts &
  Pick<Observation, 'monitor' | 'fabric'> &
  Partial<Pick<Observation, 'bindings' | 'nodes' | 'nodeStates' | 'portPolicies'>>;

const NO_NODE = Symbol('no node');
type ResultsByAaep = Map<string | undefined | typeof NO_NODE, CheckResult[]>;

/** The fault causes for an EPG that has no domain for the port, or whose domain's pool lacks the VLAN. */
const DOMAIN_FAULT_CAUSES = ['invalid-path', 'invalid-vlan'];

/** One root cause fails one check: a failure caused by `failedCheck` is reported as skipped. */
export const skipIfCausedBy = (
  failedCheck: Pick<CheckResult, 'check'> | undefined,
  checkResult: CheckResult,
): CheckResult =>
  failedCheck && hasFailed(checkResult)
    ? buildSkipResult(checkResult.check, `Caused by the failure of ${failedCheck.check}: ${checkResult.detail}`)
    : checkResult;

/** Whether placement excludes every node that lacks the NAD's network. The daemon keeps a warning until it confirms this. */
export const isPlaced = ({ annotations }: Nad): boolean =>
  isPlacementResource(annotations[KEY.resourceName]) &&
  !annotations[KEY.warnings]?.split(',').some((reason) => reason === 'PartlyAttached' || reason === 'VlanAmbiguous');

/** The checks `binding`, `domain`, `EPG` and `faults`, which are the same for all of a NAD's workloads on one AAEP. */
export class PolicyChecker {
  readonly #results = new Map<ManagedNad, ResultsByAaep>();
  /** One index per unmonitored AAEP, keyed by name, and one for all monitored AAEPs, keyed by `undefined`. */
  readonly #bindingIndexes = new Map<string | undefined, BindingIndex>();
  readonly observation: PolicyInput;

  constructor(observation: PolicyInput) {
    this.observation = observation;
  }

  /** `node` is the workload's node. If omitted, the results apply to any node where the NAD's VMs can be scheduled. */
  check(nad: ManagedNad, node?: { aaep: string | undefined }): CheckResult[] {
    const resultsByAaep = this.#results.getOrInsertComputed(nad, (): ResultsByAaep => new Map());
    return resultsByAaep.getOrInsertComputed(node ? node.aaep : NO_NODE, () => this.#runChecks(nad, node));
  }

  #runChecks(nad: ManagedNad, node?: { aaep: string | undefined }): CheckResult[] {
    const nodeAaep = node?.aaep;
    const { owner, annotations } = nad;
    const warnings = annotations[KEY.warnings];
    const monitor = getReadValue(this.observation.monitor);
    const query: BindingQuery = {
      epg: owner.epg,
      vlan: getNadVlan(nad),
      aaep: nodeAaep ?? owner.aaep,
      isNodeAaep: nodeAaep !== undefined,
      isShared: monitor?.kind === 'present' && (monitor.naming ?? 'hashed') !== 'hashed',
      // Placement does not move a VM that already runs.
      isPlaced: !node && isPlaced(nad),
    };
    const isOutOfSync = getSyncState(nad) === 'out-of-sync';
    const { checkResult: bindingResult, attachments } = this.#checkBinding(query);
    const checkResult = this.#markIfAaepUnknown(bindingResult, node !== undefined && nodeAaep === undefined);
    // Without an APIC login, fall back to the warnings annotation that the daemon wrote on the NAD.
    const resultWithNote = appendNote(
      checkResult,
      checkResult.result === 'skip' && warnings && `The daemon's warnings on the NAD: ${warnings}.`,
    );
    // A wrong binding puts the NAD out of sync, which already fails `NAD`. An untagged binding is the only exception.
    const isCausedByNad = isOutOfSync && checkResult.findings[0]?.reason !== 'UntaggedBinding';
    const binding = skipIfCausedBy(isCausedByNad ? { check: 'NAD' } : undefined, resultWithNote);
    const domain = this.#checkDomains(attachments, bindingResult);

    const { epg, aaep, isNodeAaep } = query;
    const aaeps = isNodeAaep ? [aaep] : (this.#getMonitoredAaeps() ?? [aaep]);
    const causes = listBindingFaults(this.observation, epg, aaeps).flatMap((fault) => fault.causes);
    const isCausedByDomain = hasFailed(domain) && causes.every((cause) => DOMAIN_FAULT_CAUSES.includes(cause));
    const faults = skipIfCausedBy(isCausedByDomain ? domain : undefined, checkFaults(this.observation, epg, aaeps));
    return [binding, domain, checkEpg(this.observation, epg), faults];
  }

  /** Returns the most relevant `domain` result of `attachments`. */
  #checkDomains(attachments: BindingCheck['attachments'], binding: CheckResult): CheckResult {
    const domains = attachments.map((attachment) => checkDomain(this.observation, attachment));
    return (
      domains.find(hasFailed) ??
      domains.find(({ readFailure }) => readFailure) ??
      domains[0] ??
      (binding.readFailure
        ? buildNotCheckedResult('domain', binding.readFailure)
        : buildSkipResult('domain', 'There is no binding to check.'))
    );
  }

  /** Marks `binding` incomplete if the monitor, or the data that determines the node's AAEP, could not be read. */
  #markIfAaepUnknown(binding: CheckResult, isNodeAaepUnknown: boolean): CheckResult {
    const { monitor, nodes, nodeStates, portPolicies } = this.observation;
    if (binding.result === 'pass' && isReadFailure(monitor))
      return markIncomplete(binding, 'Whether that AAEP is monitored', monitor);
    if (!isNodeAaepUnknown || binding.readFailure || (this.#getMonitoredAaeps()?.length ?? 0) < 2) return binding;
    const readFailure = [nodes, nodeStates, portPolicies].find(
      (read): read is ReadFailure => read?.state === 'denied' || read?.state === 'failed',
    );
    return readFailure ? markIncomplete(binding, "The node's AAEP", readFailure) : binding;
  }

  /** If the user cannot read the monitor, `fabric` contains the NADs' own AAEPs instead of `spec.aaeps`. */
  #getMonitoredAaeps(): readonly string[] | undefined {
    const { monitor, fabric } = this.observation;
    if (!isReadFailure(monitor)) return monitor.value.kind === 'present' ? monitor.value.aaeps : [];
    return isReadFailure(fabric) ? undefined : [...fabric.value.aaeps.keys()];
  }

  #checkBinding(query: BindingQuery): BindingCheck {
    const { epg, vlan, aaep, isNodeAaep } = query;
    const {
      fabric,
      monitor,
      bindings = buildAbsentRead(`the node is on AAEP ${aaep}, which is not monitored`),
    } = this.observation;
    const assumedAttachments = vlan === undefined ? [] : [{ aaep, epg, vlan }];
    if (isReadFailure(fabric))
      return { checkResult: buildNotCheckedResult('binding', fabric), attachments: assumedAttachments };
    const monitored = this.#getMonitoredAaeps() ?? [];
    if (!isNodeAaep || monitored.includes(aaep))
      return this.#bindingIndexes
        .getOrInsertComputed(undefined, () => new BindingIndex(fabric.value, monitored))
        .check(query);

    if (isReadFailure(bindings))
      return { checkResult: buildNotCheckedResult('binding', bindings), attachments: assumedAttachments };
    const bindingCheck = this.#bindingIndexes
      .getOrInsertComputed(aaep, () => {
        const view = { isVisible: true, bindings: bindings.value.filter((binding) => binding.aaep === aaep) };
        return new BindingIndex({ ...fabric.value, aaeps: new Map([[aaep, view]]) }, [aaep]);
      })
      .check(query);
    if (isReadFailure(monitor)) return bindingCheck;
    return {
      ...bindingCheck,
      checkResult: mergeResults(
        bindingCheck.checkResult,
        buildFindingsResult('binding', { reason: 'AaepNotMonitored', aaep, subject: 'binding' }),
      ),
    };
  }
}
