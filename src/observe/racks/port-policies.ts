import * as catalog from '../../catalog/access-policies.ts';
import { parseAaepDn } from '../../model/dn.ts';
import type { PolicyGroup, PortPolicies, PortSelection, Range } from '../../model/rack-ports.ts';
import { type ApicObjects, getParentDn } from '../apic-objects.ts';
import { AbsentError, type FabricSource } from '../source.ts';

const parseRange = (from: string | undefined, to: string | undefined): Range => [Number(from), Number(to ?? from)];
const UNBOUNDED_RANGE: Range = [1, Infinity];

/** The leaves that each port profile applies to, by the profile's DN. */
function mapLeavesByProfile(leafSelectors: ApicObjects, links: ApicObjects): Map<string, Range[]> {
  const listLeafRanges = (leafProfile: string): Range[] =>
    leafSelectors
      .listChildren(leafProfile, catalog.LEAF_SELECTOR)
      .flatMap(({ dn, type }) =>
        type === 'ALL'
          ? [UNBOUNDED_RANGE]
          : leafSelectors.listChildren(dn, catalog.LEAF_BLOCK).map((block) => parseRange(block.from_, block.to_)),
      );
  const byProfile = Map.groupBy(links.listByClass(catalog.LEAF_PORT_PROFILE), ({ tDn = '' }) => tDn);
  return new Map(
    [...byProfile].map(([profile, relations]) => [profile, relations.map(getParentDn).flatMap(listLeafRanges)]),
  );
}

/** Returns the selectors of the port profile or FEX profile `profile`. */
function listSelectors(objects: ApicObjects, profile: string): (Omit<PortSelection, 'leaves'> & { fexId: number })[] {
  return objects.listChildren(profile, catalog.PORT_SELECTOR).flatMap((selector) => {
    const { tDn: group, fexId } = objects.listChildren(selector.dn, catalog.SELECTOR_GROUP)[0] ?? {};
    if (!group) return [];
    const ports = objects
      .listChildren(selector.dn, catalog.PORT_BLOCK)
      .map((block) => [parseRange(block.fromCard, block.toCard), parseRange(block.fromPort, block.toPort)]);
    const breakouts = objects
      .listChildren(selector.dn, catalog.BREAKOUT_BLOCK)
      .map((block) => [
        parseRange(block.fromCard, block.toCard),
        parseRange(block.fromPort, block.toPort),
        parseRange(block.fromSubPort, block.toSubPort),
      ]);
    return [{ group, fexId: Number(fexId), blocks: selector.type === 'ALL' ? 'all' : [...ports, ...breakouts] }];
  });
}

/** The selector of a FEX's uplinks references its profile. The numbers of that profile's ports start with the FEX ID. */
function buildPortSelections(objects: ApicObjects, leavesByProfile: ReadonlyMap<string, Range[]>): PortSelection[] {
  return [...leavesByProfile].flatMap(([profile, leaves]) =>
    listSelectors(objects, profile).flatMap(({ group, blocks, fexId }) => {
      const fexSelections = listSelectors(objects, getParentDn({ dn: group })).map((selector): PortSelection => {
        const fexBlocks = selector.blocks === 'all' ? [[UNBOUNDED_RANGE, UNBOUNDED_RANGE]] : selector.blocks;
        return { leaves, group: selector.group, blocks: fexBlocks.map((block) => [[fexId, fexId], ...block]) };
      });
      return [{ leaves, group, blocks }, ...fexSelections];
    }),
  );
}

const PATH_DN = /^topology\/pod-\d+\/(?:prot)?paths-([\d-]+)\/pathep-\[(.+)\]$/;

function buildOverrides(objects: ApicObjects): Map<string, string> {
  const overrides = new Map<string, string>();
  for (const path of objects.listByClass(catalog.OVERRIDE_PATH)) {
    const group = objects.listChildren(getParentDn(path), catalog.OVERRIDE_GROUP)[0]?.tDn;
    const [, leaf, name] = PATH_DN.exec(path.tDn ?? '') ?? [];
    if (group && name) overrides.set(/^eth\d+\//.test(name) ? `${leaf} ${name}` : name, group);
  }
  return overrides;
}

function buildPolicyGroups(singles: ApicObjects, bundles: ApicObjects, lacp: ApicObjects): PolicyGroup[] {
  const modes = new Map(lacp.listByClass(catalog.LACP_POLICY).map(({ dn, mode }) => [dn, mode]));
  const buildCommonFields = (objects: ApicObjects, dn: string): Pick<PolicyGroup, 'dn' | 'name' | 'aaep'> => ({
    dn,
    name: dn.replace(/^uni\/infra\/funcprof\/\w+-/, ''),
    aaep: parseAaepDn(objects.listChildren(dn, catalog.GROUP_AAEP)[0]?.tDn ?? ''),
  });
  const getLacpMode = (dn: string): string | undefined => {
    const [policy] = bundles.listChildren(dn, catalog.GROUP_LACP);
    return policy && modes.get(policy.tDn || `uni/infra/lacplagp-${policy.tnLacpLagPolName || 'default'}`);
  };
  return [
    ...singles
      .listByClass(catalog.PORT_GROUP)
      .map(({ dn }): PolicyGroup => ({ ...buildCommonFields(singles, dn), kind: 'single ports', lacpMode: undefined })),
    ...bundles.listByClass(catalog.BUNDLE_GROUP).map(({ dn, lagT }): PolicyGroup => {
      return {
        ...buildCommonFields(bundles, dn),
        kind: lagT === 'node' ? 'vPC' : 'port channel',
        lacpMode: getLacpMode(dn),
      };
    }),
  ];
}

/** Reads each class separately, with pagination: the selectors of a large fabric do not fit into one response. */
export async function readPortPolicies(fabric: FabricSource, signal?: AbortSignal): Promise<PortPolicies> {
  const { PORT_BLOCK, BREAKOUT_BLOCK, SELECTOR_GROUP, GROUP_AAEP, GROUP_LACP } = catalog;
  const [leafSelectors, links, portSelectors, overrides, singles, bundles, lacp] = await Promise.all([
    fabric.read(catalog.LEAF_SELECTOR, { children: [catalog.LEAF_BLOCK], signal }),
    fabric.read(catalog.LEAF_PORT_PROFILE, { signal }),
    fabric.read(catalog.PORT_SELECTOR, { children: [PORT_BLOCK, BREAKOUT_BLOCK, SELECTOR_GROUP], signal }),
    fabric.read(catalog.OVERRIDE, { children: [catalog.OVERRIDE_PATH, catalog.OVERRIDE_GROUP], signal }),
    fabric.read(catalog.PORT_GROUP, { children: [GROUP_AAEP], signal }),
    fabric.read(catalog.BUNDLE_GROUP, { children: [GROUP_AAEP, GROUP_LACP], signal }),
    fabric.read(catalog.LACP_POLICY, { signal }),
  ]);
  const selections = buildPortSelections(portSelectors, mapLeavesByProfile(leafSelectors, links));
  const groups = buildPolicyGroups(singles, bundles, lacp);
  // APIC returns an empty list, not an error, for a class that the role cannot read. That must not mean "no port has an AAEP".
  const hasPorts = selections.some(({ leaves, blocks }) => leaves.length > 0 && blocks.length > 0);
  if (!hasPorts || !groups.some(({ aaep }) => aaep))
    throw new AbsentError('No access policies that link a leaf port to an AAEP are visible to this APIC user');
  return {
    selections,
    overrides: buildOverrides(overrides),
    groups: new Map(groups.map((group) => [group.dn, group])),
  };
}
