import { getNadVlan } from '../model/nad-vlan.ts';
import { isManaged, KEY, type ManagedNad, type Nad, getSyncState } from '../model/nad.ts';
import { findNad, getObservedNads } from '../model/observation/cluster.ts';
import type { Observation } from '../model/observation/observation.ts';
import { isRunning, type Nic, type Workload } from '../model/observation/workload.ts';
import { isReadFailure, getReadValue } from '../model/read.ts';
import { canSendFrames, DuplicateMacIndex } from './duplicate-macs.ts';
import { checkAddress, checkEndpoint, findInterfaceLocation } from './endpoints.ts';
import { getEpgFacts, listEpgSubnets } from './fabric.ts';
import {
  hasFailed,
  markIncomplete,
  buildNotCheckedResult,
  buildSkipResult,
  type CheckResult,
  appendNote,
  mergeResults,
  buildFindingsResult,
} from './finding.ts';
import { getNodeRequirements, type NodeRequirements } from './node/evaluate.ts';
import { NodeChecker } from './node/node-checker.ts';
import { PolicyChecker, type PolicyInput, skipIfCausedBy } from './policy-checker.ts';
import { findSuccessor } from './successor.ts';
import { checkNad, checkNadForWorkload, checkWorkload } from './workload.ts';

/** The parts of an observation that a diagnosis requires. */
// prettier-ignore
export const DIAGNOSIS_PARTS = [
  'monitor', 'nads', 'workloads', 'nodes', 'nodeStates', 'fabric', 'epgs', 'bridgeDomains', 'domains', 'faults', 'endpoints',
] as const;

export type DiagnosisInput = Pick<Observation, (typeof DIAGNOSIS_PARTS)[number]> & PolicyInput;

const FABRIC_CHECKS = ['binding', 'domain', 'EPG', 'faults', 'endpoint', 'address'];
const buildSkipResults = (checkNames: string[], detail: string): CheckResult[] =>
  checkNames.map((check) => buildSkipResult(check, detail));
const MISSING_NAD_RESULTS = buildSkipResults(['node', ...FABRIC_CHECKS], 'The NAD is missing.');
const UNMANAGED_NAD_RESULTS = buildSkipResults(FABRIC_CHECKS, 'The NAD is not managed.');

/** For an inactive interface, returns the builder of the results of the checks that need a node or an endpoint. */
function createInactiveResultBuilder(workload: Workload, { link }: Nic): ((check: string) => CheckResult) | undefined {
  const { readFailure } = workload;
  if (readFailure?.about === 'state') return (check) => buildNotCheckedResult(check, readFailure);
  if (!isRunning(workload)) return (check) => buildSkipResult(check, 'The workload is not running.');
  return link === 'unplugged' ? (check) => buildSkipResult(check, 'The interface is not attached.') : undefined;
}

interface NadEvaluation {
  checkResult: CheckResult;
  successor?: ManagedNad;
  requirements?: NodeRequirements;
}

/**
 * Runs the checks of `trace` for any number of workloads. Results for a node, a NAD or an EPG are cached, so all
 * interfaces that they apply to share the same object.
 */
export class Diagnosis {
  readonly nodeChecker: NodeChecker;
  readonly #policyChecker: PolicyChecker;
  readonly #nadEvaluations = new Map<string, NadEvaluation>();
  readonly #subnetsByEpg = new Map<string, ReturnType<typeof listEpgSubnets>>();
  #nadsByNamespace: Map<string, Nad[]> | undefined;
  #duplicateMacs: DuplicateMacIndex | undefined;
  readonly observation: DiagnosisInput;
  /** Returns the node's AAEP, or undefined if it is unknown. */
  readonly getNodeAaep: (node: string) => string | undefined;

  constructor(observation: DiagnosisInput, getNodeAaep: (node: string) => string | undefined = () => undefined) {
    this.observation = observation;
    this.getNodeAaep = getNodeAaep;
    this.nodeChecker = new NodeChecker(observation);
    this.#policyChecker = new PolicyChecker(observation);
  }

  /** Runs `NAD`, `binding`, `domain`, `EPG` and `faults`, for a workload that is not scheduled yet. */
  diagnoseNad(nad: ManagedNad): CheckResult[] {
    const { checkResult } = this.#evaluateNad(nad.key, nad);
    return [checkResult, ...this.#policyChecker.check(nad)];
  }

  /** Runs the nine checks of an interface, from the guest to the leaf. Returns no results if `nic.nad` is unset. */
  diagnoseInterface(workload: Workload, nic: Nic): CheckResult[] {
    if (!nic.nad) return [];
    const nadRead = findNad(this.observation.nads, nic.nad);
    const workloadResult = this.#checkWorkload(workload, nic, getReadValue(nadRead));
    if (isReadFailure(nadRead)) {
      const nadReadFailure = { ...nadRead, cause: 'the NAD cannot be read' };
      return [
        workloadResult,
        buildNotCheckedResult('NAD', nadRead),
        ...MISSING_NAD_RESULTS.map(({ check }) => buildNotCheckedResult(check, nadReadFailure)),
      ];
    }
    const nad = nadRead.value;
    const { checkResult, successor, requirements } = this.#evaluateNad(nic.nad, nad);
    if (!nad) return [workloadResult, checkResult, ...MISSING_NAD_RESULTS];

    const buildInactiveResult = createInactiveResultBuilder(workload, nic);
    const nodes = buildInactiveResult ? [] : [workload.node ?? [], workload.targetNode ?? []].flat();
    const results = [
      workloadResult,
      checkNadForWorkload(workload, nic, nad, checkResult, successor),
      buildInactiveResult ? buildInactiveResult('node') : this.#checkNodes(nodes, requirements),
    ];
    if (!isManaged(nad)) return [...results, ...UNMANAGED_NAD_RESULTS];

    // During a live migration, the AAEPs of both the source and the target node must pass.
    const [sourceResults = this.#policyChecker.check(nad), targetResults] = nodes.map((node) =>
      this.#policyChecker.check(nad, { aaep: this.getNodeAaep(node) }),
    );
    results.push(
      ...(targetResults
        ? sourceResults.map((sourceResult, index) => mergeResults(sourceResult, targetResults[index] ?? sourceResult))
        : sourceResults),
    );
    if (buildInactiveResult) return [...results, buildInactiveResult('endpoint'), buildInactiveResult('address')];
    return [...results, this.#checkEndpoint(nic, nad, results), this.#checkAddress(nic, nad)];
  }

  #evaluateNad(key: string, nad: Nad | undefined): NadEvaluation {
    return this.#nadEvaluations.getOrInsertComputed(key, () => {
      const isOutOfSync = nad && isManaged(nad) && getSyncState(nad) === 'out-of-sync';
      if (isOutOfSync)
        this.#nadsByNamespace ??= Map.groupBy(
          getObservedNads(this.observation.nads),
          (candidate) => candidate.namespace,
        );
      const successor = isOutOfSync ? findSuccessor(nad, this.#nadsByNamespace?.get(nad.namespace) ?? []) : undefined;
      return { checkResult: checkNad(key, nad, successor), successor, requirements: nad && getNodeRequirements(nad) };
    });
  }

  #checkWorkload(workload: Workload, nic: Nic, nad: Nad | undefined): CheckResult {
    if (!canSendFrames(workload, nic)) return checkWorkload(workload, nic, nad, []);
    this.#duplicateMacs ??= new DuplicateMacIndex(this.observation);
    const checkResult = checkWorkload(workload, nic, nad, this.#duplicateMacs.findDuplicates(workload, nic));
    if (hasFailed(checkResult)) return checkResult;
    const readFailure = this.#duplicateMacs.findReadFailure(nic);
    if (readFailure)
      return markIncomplete(checkResult, 'Whether another workload has the same MAC address', readFailure);
    const isFullList = getReadValue(this.observation.workloads)?.denied.size === 0;
    return appendNote(
      checkResult,
      !isFullList && 'The MAC address was compared only with the workloads that you have permission to list.',
    );
  }

  #checkNodes([node, targetNode]: string[], requirements: NodeRequirements | undefined): CheckResult {
    if (!requirements) return buildSkipResult('node', 'The NAD is neither on a bridge nor on a localnet.');
    if (!node) return buildSkipResult('node', 'The workload is not scheduled on a node.');
    const sourceResult = this.nodeChecker.check(node, requirements);
    return targetNode
      ? mergeResults(
          sourceResult,
          this.nodeChecker.check(targetNode, requirements, `${targetNode}, the migration's target`),
        )
      : sourceResult;
  }

  #checkEndpoint({ mac }: Nic, nad: ManagedNad, earlierResults: CheckResult[]): CheckResult {
    const { endpoints } = this.observation;
    if (!mac) return buildSkipResult('endpoint', 'The interface reports no MAC address.');
    if (isReadFailure(endpoints)) return buildNotCheckedResult('endpoint', endpoints);
    const expected = { mac, epg: nad.owner.epg, vlan: getNadVlan(nad) };
    const checkResult = checkEndpoint(expected, endpoints.value.get(mac) ?? []);
    if (checkResult.result === 'pass') return checkResult;
    const failedCheck = earlierResults.find(hasFailed);
    // If an EPG is not visible in APIC, neither are its endpoints.
    const epg = getEpgFacts(this.observation, expected.epg);
    if (!failedCheck && isReadFailure(epg)) return buildNotCheckedResult('endpoint', epg);
    // A wrong VLAN causes learning in the wrong EPG, and a broken path leaves only a stale endpoint.
    if (!failedCheck || checkResult.result !== 'warn') return skipIfCausedBy(failedCheck, checkResult);
    return buildFindingsResult('endpoint', { reason: 'EndpointNotLearnt', mac, failedCheck: failedCheck.check });
  }

  #checkAddress(nic: Nic, { owner: { epg }, annotations }: ManagedNad): CheckResult {
    const { observation } = this;
    const subnets = this.#subnetsByEpg.getOrInsertComputed(epg, () => listEpgSubnets(observation, epg));
    const gateways = annotations[KEY.subnets];
    // Without an APIC login, fall back to the subnets annotation that the daemon wrote on the NAD.
    if (isReadFailure(subnets))
      return appendNote(
        buildNotCheckedResult('address', subnets),
        gateways && `The NAD's annotation has the gateway ${gateways}.`,
      );
    if (nic.addresses.length === 0 && isReadFailure(observation.endpoints))
      return buildNotCheckedResult('address', observation.endpoints);
    return checkAddress(findInterfaceLocation(observation.endpoints, nic, epg).addresses, subnets.value);
  }
}
