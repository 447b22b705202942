import { BINDING, EPG_DOMAIN, VLAN_BLOCK } from '../../catalog/fabric.ts';
import { PORT_GROUP_VLAN, VLAN_CONSUMER_CLASSES } from '../../catalog/onboard.ts';
import { formatEpgLabel, parseBindingDn, parseEpgDn } from '../../model/dn.ts';
import { parseEncapVlan } from '../../model/fabric.ts';
import { expandVlanRanges, type VlanUse } from '../../model/vlan-use.ts';
import { mapBounded } from '../../runtime/async.ts';
import { getParentDn } from '../apic-objects.ts';
import { AbsentError, type FabricSource } from '../source.ts';

const CLASS_READ_CONCURRENCY = 3;
const TRUNK_BLOCK_DN = /\/usr(?:custom)?aggr-([^/]+)\/from-\[vlan-(\d+)\]-to-\[vlan-(\d+)\]$/;
const PORT_GROUP_DN = /\/eppd-\[(.+)\]$/;

function listVlanUses(object: { dn: string; encap?: string; primaryEncap?: string }, description: string): VlanUse[] {
  const { dn, encap = '', primaryEncap = '' } = object;
  const [binding, portGroupEpg] = [parseBindingDn(dn), PORT_GROUP_DN.exec(dn)?.[1]];
  const owner = binding?.epg ?? portGroupEpg ?? getParentDn(object);
  const epg = parseEpgDn(owner) && owner;
  const label = epg
    ? `${description} of ${formatEpgLabel(epg)}${binding ? ` on AAEP ${binding.aaep}` : ''}`
    : `${description}, ${dn}`;
  const use = { description: dn.includes('/provacc/') ? "the fabric's infra VLAN" : label, epg, aaep: binding?.aaep };
  const [vlan, primary] = [parseEncapVlan(encap), parseEncapVlan(primaryEncap)];
  return [
    ...(vlan ? [{ ...use, vlan, isReusable: !primary && !portGroupEpg }] : []),
    ...(primary ? [{ ...use, vlan: primary }] : []),
  ];
}

function listTrunkVlanUses(blocks: readonly { dn: string }[]): VlanUse[] {
  const ranges = blocks.flatMap(({ dn }) => {
    const [, name, from, to] = TRUNK_BLOCK_DN.exec(dn) ?? [];
    return name ? { from: Number(from), to: Number(to), description: `the trunk port group ${name}` } : [];
  });
  return expandVlanRanges(ranges);
}

/**
 * Reads every use of a VLAN in the fabric, bindings first. Throws unless every class was read completely.
 * `lacksPortGroups` is true for an export, which does not contain the VLANs that APIC has allocated to port groups.
 */
export async function readVlanUses(fabric: FabricSource): Promise<{ uses: VlanUse[]; lacksPortGroups: boolean }> {
  const classes = [
    { description: 'a binding', entry: BINDING },
    { description: 'a domain', entry: EPG_DOMAIN },
    ...VLAN_CONSUMER_CLASSES,
  ];
  const configured = await mapBounded(classes, CLASS_READ_CONCURRENCY, async ({ description, entry }) =>
    (await fabric.read(entry)).listByClass(entry).flatMap((object) => listVlanUses(object, description)),
  );
  const trunks = listTrunkVlanUses((await fabric.read(VLAN_BLOCK)).listByClass(VLAN_BLOCK));
  const portGroups = await fabric.read(PORT_GROUP_VLAN).catch((error: unknown) => {
    if (!(error instanceof AbsentError)) throw error;
  });
  const allocated =
    portGroups?.listByClass(PORT_GROUP_VLAN).flatMap((object) => listVlanUses(object, 'a port group')) ?? [];
  return { uses: [...configured.flat(), ...trunks, ...allocated], lacksPortGroups: !portGroups };
}
