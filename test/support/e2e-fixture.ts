import assert from 'node:assert/strict';
import { toEpgDn } from '../../src/sandbox/apic/fabric.ts';
import { type KubeEvent, type SandboxNad, NETWORKS } from '../../src/sandbox/kube/cluster.ts';
import { paths } from '../../src/sandbox/kube/paths.ts';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { AAEP, getAnnotations, parseNadConfig, MANAGER, computeNadName } from './nads.ts';
import { type LaunchOptions, BaseFixture } from './base-fixture.ts';

/** Selects one of an EPG's NADs (default: `fixture.ns` and `AAEP`). `seconds` is the timeout when waiting for it. */
export interface NadOptions {
  ns?: string;
  aaep?: string;
  seconds?: number;
}

/** A `poll_schedule` (29 February) that does not fire during a test. */
export const NO_POLL = '0 0 0 29 2 *';

const MIN_IDLE_MS = 300;

/** Extends `BaseFixture` with actions, waits and assertions. Each `epg` parameter has the form `tenant/app/epg`. */
export class E2eFixture extends BaseFixture {
  #probeCount = 0;

  /** Creates an EPG, annotates it with a namespace and attaches it. */
  publishEpg(epg: string, vlan: number | string, { ns = this.ns, aaep = AAEP }: NadOptions = {}) {
    this.fabric.addEpg(epg, { 'cno-namespace': ns });
    this.fabric.attach(aaep, epg, vlan);
  }

  /** Publishes these EPGs on their VLANs, monitors `AAEP`, starts the daemon and waits for their NADs. */
  async startWithEpgs(vlans: Record<string, number>, launchOptions?: LaunchOptions) {
    for (const [epg, vlan] of Object.entries(vlans)) this.publishEpg(epg, vlan);
    await this.cluster.setMonitoredAaeps(AAEP);
    this.startDaemon(launchOptions);
    for (const epg of Object.keys(vlans)) await this.waitForNad(epg);
    await this.waitForReady('True');
  }

  /** Kills the daemon, runs `whileStopped`, and starts the daemon again. */
  async restartDaemon(launchOptions?: LaunchOptions, whileStopped?: () => unknown) {
    await this.daemon.stop();
    await whileStopped?.();
    return this.startDaemon(launchOptions);
  }

  /** Publishes a new EPG and waits for its NAD. */
  async publishProbeEpg(nadOptions: NadOptions = {}) {
    const epg = `probe/probe/p${++this.#probeCount}`;
    this.publishEpg(epg, 3900 + this.#probeCount, nadOptions);
    await this.waitForNad(epg, nadOptions);
  }

  /**
   * Waits until the daemon has processed all earlier changes. Once a second probe EPG has its NAD, the reconcile that saw
   * the first has finished. Consumer searches and writes run concurrently, so this also waits for the gateway to be idle.
   */
  async waitForIdle(nadOptions: NadOptions = {}) {
    await this.publishProbeEpg(nadOptions);
    await this.publishProbeEpg(nadOptions);
    await waitUntil(() => this.gateway.idleMs > MIN_IDLE_MS, 'the daemon to be idle', nadOptions);
  }

  /** Creates a VM's launcher pod on the EPG's NAD, with the annotation that KubeVirt sets. */
  createLauncherPod(name: string, epg: string, { ns = this.ns, aaep }: NadOptions = {}) {
    const networks = [{ name: computeNadName(epg, aaep), namespace: ns, interface: 'pod16477688c0e' }];
    return this.cluster.createPod(ns, name, { [NETWORKS]: JSON.stringify(networks) });
  }

  deletePod(name: string, ns = this.ns) {
    return this.cluster.call('DELETE', paths.pods(ns, name));
  }

  /** Creates a NAD as Cisco's controller writes it. */
  createCiscoNad(epg: string, vlan: number, { ns = this.ns, aaep = AAEP, options = {}, annotations = {} } = {}) {
    const name = computeNadName(epg, aaep);
    const labels = { 'managed-by': MANAGER, vlan: String(vlan) };
    const managedAnnotations = {
      'cno-name': '',
      'aci-sync-status': 'in-sync',
      'aaep-name': aaep,
      'epg-dn': toEpgDn(epg),
    };
    const config = { cniVersion: '0.3.1', name, type: 'bridge', bridge: 'br-vm', vlan, mtu: 1500 };
    return this.cluster.createNad(
      { name, namespace: ns, labels, annotations: { ...labels, ...managedAnnotations, ...annotations } },
      JSON.stringify({ ...config, disableContainerInterface: true, ...options }),
    );
  }

  getNadPath(epg: string, { ns = this.ns, aaep }: NadOptions = {}) {
    return paths.nads(ns, computeNadName(epg, aaep));
  }

  getNad(epg: string, nadOptions?: NadOptions) {
    return this.mirror.current.get(this.#buildNadKey(epg, nadOptions));
  }

  async listEvents(epg: string, { ns = this.ns, aaep }: NadOptions = {}) {
    const events = await this.cluster.list<KubeEvent>(paths.events(ns));
    return events.filter(({ involvedObject }) => involvedObject.name === computeNadName(epg, aaep));
  }

  waitForEvent(epg: string, predicate: (waitForEvent: KubeEvent) => boolean, nadOptions?: NadOptions) {
    return waitUntil(
      async () => (await this.listEvents(epg, nadOptions)).find(predicate),
      `an event on the NAD of ${epg}`,
      nadOptions,
    );
  }

  /** Waits for the monitor's `Ready` condition to have this status, and returns it. */
  waitForReady(status: 'True' | 'False', seconds?: number) {
    const findCondition = async () =>
      (await this.cluster.getMonitorStatus()).conditions?.find(
        (condition) => condition.type === 'Ready' && condition.status === status,
      );
    return waitUntil(findCondition, `Ready=${status}`, { seconds, intervalMs: 50 });
  }

  /** Waits for the monitor's status to list this problem, and returns it. */
  waitForProblem(epg: string, reason: string) {
    const findProblem = async () =>
      (await this.cluster.getMonitorStatus()).problems?.find(
        (problem) => problem.epg === toEpgDn(epg) && problem.reason === reason,
      );
    return waitUntil(findProblem, `the problem ${reason} of ${epg}`, { intervalMs: 50 });
  }

  /** Waits for the NAD to exist and satisfy `predicate`, and returns it. */
  waitForNad(
    epg: string,
    nadOptions: NadOptions = {},
    predicate: (nad: SandboxNad) => unknown = () => true,
    description = `to satisfy ${predicate}`,
  ) {
    const findNad = () => [this.getNad(epg, nadOptions)].find((nad) => nad && predicate(nad));
    return waitUntil(findNad, `the NAD of ${epg} ${description}`, { seconds: nadOptions.seconds, intervalMs: 10 });
  }

  waitForInSync(epg: string, nadOptions?: NadOptions) {
    return this.waitForNad(
      epg,
      nadOptions,
      (nad) => getAnnotations(nad)['aci-sync-status'] === 'in-sync',
      'to be in sync',
    );
  }

  waitForOutOfSync(epg: string, reason: string, nadOptions?: NadOptions) {
    const isOutOfSync = (nad: SandboxNad) =>
      getAnnotations(nad)['aci-sync-status'] === 'out-of-sync' && getAnnotations(nad)['aci-sync-reason'] === reason;
    return this.waitForNad(epg, nadOptions, isOutOfSync, `to be out of sync for ${reason}`);
  }

  waitForVlan(epg: string, vlan: number, nadOptions?: NadOptions) {
    const hasVlan = (nad: SandboxNad) =>
      (parseNadConfig(nad).vlan ?? parseNadConfig(nad).vlanID) === vlan && getAnnotations(nad).vlan === String(vlan);
    return this.waitForNad(epg, nadOptions, hasVlan, `to have VLAN ${vlan}`);
  }

  waitForDeletion(epg: string, nadOptions?: NadOptions) {
    return waitUntil(() => !this.getNad(epg, nadOptions), `the NAD of ${epg} to be deleted`, nadOptions);
  }

  assertNeverDeleted(epg: string, nadOptions?: NadOptions) {
    const eventTypes = this.#listEventTypes(epg, nadOptions);
    assert.ok(
      eventTypes.length > 0 && !eventTypes.includes('DELETED'),
      `expected the NAD of ${epg} to exist and never be deleted; watch events: ${eventTypes}`,
    );
  }

  /** Returns each VLAN that the NAD has had, in order. */
  getVlanHistory(epg: string, nadOptions?: NadOptions) {
    const vlans = this.mirror.history
      .filter(({ key }) => key === this.#buildNadKey(epg, nadOptions))
      .map(({ vlan }) => Number(vlan));
    return vlans.filter((vlan, index) => vlan !== vlans[index - 1]);
  }

  assertNeverCreated(epg: string, nadOptions?: NadOptions) {
    assert.deepEqual(this.#listEventTypes(epg, nadOptions), [], `expected no NAD to be created for ${epg}`);
  }

  #listEventTypes(epg: string, nadOptions?: NadOptions) {
    return this.mirror.history.filter(({ key }) => key === this.#buildNadKey(epg, nadOptions)).map(({ type }) => type);
  }

  #buildNadKey(epg: string, { ns = this.ns, aaep }: NadOptions = {}) {
    return `${ns}/${computeNadName(epg, aaep)}`;
  }
}
