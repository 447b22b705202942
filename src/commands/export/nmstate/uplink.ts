// Chooses the ports of a node's bond, and derives the AAEP and the bond mode from the connected leaf ports.
import type { Interface } from '../../../checks/node/graph.ts';
import { isLeafPort } from '../../../checks/racks/cables.ts';
import { isAggregatingMode } from '../../../checks/racks/bond-modes.ts';
import { isBondSplit, type Cable, resolveCable, hasPolicyGroup } from '../../../checks/racks/cabling.ts';
import { describeCables, formatPortNames } from '../../../model/findings/racks.ts';
import { formatList } from '../../../model/list.ts';
import { compareText } from '../../../model/order.ts';
import { findPortPolicyGroup, type PortPolicies } from '../../../model/rack-ports.ts';
import { chooseBondMode } from './bond-mode.ts';
import { chooseBond } from './devices.ts';
import type { NodeLayout } from './policy.ts';
import { LLDP_REMEDIATION, PORTS_REMEDIATION, SkipNodeError } from './skip-node-error.ts';
import type { PortUses } from './port-uses.ts';

export interface UplinkRequest {
  aaeps: readonly string[];
  /** Whether `aaeps` comes from `--aaep`. If so, nodes on other AAEPs are omitted without a message. */
  hasAaepFilter: boolean;
  ports: readonly string[] | undefined;
  bond: string | undefined;
  bondMode: string | undefined;
}

export interface UplinkContext {
  policies: PortPolicies;
  /** The AAEP that the monitor assigns to the node. */
  assignedAaep: string | undefined;
  /** The cluster's AAEP, if there is exactly one. */
  soleAaep: string | undefined;
}

export interface BondUplink extends Pick<NodeLayout, 'bond' | 'existingBond' | 'replacedBonds' | 'mode'> {
  aaep: string;
  ports: Interface[];
  warnings: string[];
}

const listAaeps = (cables: readonly Cable[]): string[] => [
  ...new Set(cables.filter(hasPolicyGroup).flatMap(({ group }) => group.aaep ?? [])),
];

function selectCablesByName(allCables: readonly Cable[], uses: PortUses, names: readonly string[]): Cable[] {
  const cables = names.map((name) => {
    const cable = allCables.find(({ port }) => port.name === name);
    if (!cable) throw new SkipNodeError(`It has no physical port ${name}.`);
    const blocker = uses.findBlocker(name);
    if (blocker) throw new SkipNodeError(`${blocker}.`);
    if (isLeafPort(cable.lldpPeer) && !(hasPolicyGroup(cable) && cable.group.aaep))
      throw new SkipNodeError(`${describeCables([cable])}.`);
    return cable;
  });
  if (cables.some(hasPolicyGroup) && cables.some(({ lldpPeer }) => lldpPeer === 'no-leaf'))
    throw new SkipNodeError(`Its ports end on different kinds of switch: ${describeCables(cables)}.`);
  return cables;
}

function selectCablesByLldp(allCables: readonly Cable[], uses: PortUses, aaeps: readonly string[]): Cable[] {
  const aaepCables = allCables.filter(hasPolicyGroup).filter(({ group }) => aaeps.includes(group.aaep ?? ''));
  const freeCables = aaepCables.filter(({ port }) => !uses.findBlocker(port.name));
  const [firstCable] = freeCables;
  if (aaepCables.length === 0) {
    const cablesWithNeighbor = allCables.filter(({ lldpPeer }) => lldpPeer !== 'silent');
    if (cablesWithNeighbor.length === 0)
      throw new SkipNodeError(`No port has a leaf as its LLDP neighbor. ${LLDP_REMEDIATION}`);
    throw new SkipNodeError(
      `No port is connected to AAEP ${formatList(aaeps)}: ${describeCables(cablesWithNeighbor)}. Behind a blade switch, pass --ports.`,
    );
  }
  if (!firstCable)
    throw new SkipNodeError(
      `${formatList(
        aaepCables.flatMap(({ port }) => uses.findBlocker(port.name) ?? []),
        '; ',
      )}.`,
    );
  // A port that has no LLDP neighbor yet must not be removed from the bond.
  const otherUplinkCables = allCables.filter(
    (cable) =>
      !freeCables.some((freeCable) => freeCable === cable) &&
      (freeCables.some(({ port }) => uses.findBond(port.name)?.members?.includes(cable.port.name)) ||
        (uses.targetBridge && uses.findBridge(cable.port.name) === uses.targetBridge)),
  );
  const blocker = otherUplinkCables.map(({ port }) => uses.findBlocker(port.name)).find(Boolean);
  if (blocker) throw new SkipNodeError(`${blocker}.`);
  if (otherUplinkCables.length > 0)
    throw new SkipNodeError(
      `Of the uplink's current ports, ${describeCables(otherUplinkCables)}. ${PORTS_REMEDIATION}`,
    );
  const groupCables = aaepCables.filter(({ group }) => group === firstCable.group);
  if (
    freeCables.length === 1 &&
    groupCables.length === 1 &&
    firstCable.group.kind === 'vPC' &&
    !uses.findBond(firstCable.port.name)
  )
    throw new SkipNodeError(
      `Only ${firstCable.port.name} has an LLDP neighbor in the vPC ${firstCable.group.name}. ${PORTS_REMEDIATION}`,
    );
  return freeCables;
}

function resolveAaep(
  cables: readonly Cable[],
  request: UplinkRequest,
  { assignedAaep, soleAaep }: UplinkContext,
): string {
  const [lldpAaep, secondAaep] = listAaeps(cables);
  const aaep = lldpAaep ?? assignedAaep ?? soleAaep;
  if (secondAaep) throw new SkipNodeError(`Its ports are connected to several AAEPs: ${describeCables(cables)}.`);
  if (!aaep)
    throw new SkipNodeError(
      `No LLDP neighbor on ${formatPortNames(cables)} is a leaf, so its AAEP is not known. ${LLDP_REMEDIATION} Behind a blade switch, select the node in the monitor's spec.nodes.`,
    );
  if (assignedAaep && assignedAaep !== aaep)
    throw new SkipNodeError(`The monitor assigns it to AAEP ${assignedAaep}, but ${describeCables(cables)}.`);
  if (!request.aaeps.includes(aaep)) throw new SkipNodeError(`It is on AAEP ${aaep}, which is not monitored.`);
  return aaep;
}

/** The leaf spreads traffic over all ports of a port channel or vPC, so they must all be free for one bond. */
function validateAggregate(
  uses: PortUses,
  cables: readonly Cable[],
  otherCables: readonly Cable[],
  mode: string,
): void {
  const groupedCables = cables.filter(hasPolicyGroup);
  if (isBondSplit(groupedCables, mode))
    throw new SkipNodeError(
      `Its ports are not connected to one port channel or vPC: ${describeCables(groupedCables)}. ${PORTS_REMEDIATION}`,
    );
  const blocker = otherCables
    .filter((cable) => isAggregatingMode(mode) && groupedCables.some(({ group }) => group === cable.group))
    .map(({ port }) => uses.findBlocker(port.name))
    .find(Boolean);
  if (blocker)
    throw new SkipNodeError(
      `${blocker}, and is connected to the same port channel or vPC as ${formatPortNames(cables)}.`,
    );
}

/** Returns undefined for a node that `--aaep` excludes. */
export function chooseUplink(uses: PortUses, request: UplinkRequest, context: UplinkContext): BondUplink | undefined {
  const { policies, assignedAaep } = context;
  const allCables = [...uses.graph.interfaces.values()]
    .filter(({ type }) => type === 'ethernet')
    .sort((a, b) => compareText(a.name, b.name))
    .map((port) => resolveCable(port, (end) => findPortPolicyGroup(policies, end)));
  const candidateAaeps = [
    ...listAaeps(allCables.filter(({ port }) => request.ports?.includes(port.name) ?? true)),
    assignedAaep ?? [],
  ].flat();
  if (
    request.hasAaepFilter &&
    candidateAaeps.length > 0 &&
    !candidateAaeps.some((aaep) => request.aaeps.includes(aaep))
  )
    return undefined;

  const cables = request.ports
    ? selectCablesByName(allCables, uses, request.ports)
    : selectCablesByLldp(allCables, uses, request.aaeps);
  const aaep = resolveAaep(cables, request, context);
  const ports = cables.map(({ port }) => port);
  const bondChoice = chooseBond(
    uses,
    ports.map(({ name }) => name),
    request.bond,
  );
  const mode = chooseBondMode(cables, { requestedMode: request.bondMode, existingBond: bondChoice.existingBond });
  const otherCables = allCables.filter((cable) => !cables.includes(cable));
  validateAggregate(uses, cables, otherCables, mode);
  const warnings = otherCables
    .filter((cable) => !request.ports && listAaeps([cable]).includes(aaep))
    .flatMap(({ port }) => uses.findNadBlocker(port.name) ?? [])
    .map((blocker) => `${blocker}, so it is left out of the bond.`);
  return { aaep, ports, mode, warnings, ...bondChoice };
}
