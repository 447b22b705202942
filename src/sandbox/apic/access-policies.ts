// Access policies for the simulated APIC, which a network administrator configures before a host is connected.
import { toAaepDn } from './distinguished-names.ts';
import type { Tree } from './tree.ts';

export interface CablingSpec {
  /** Used in the names of the profiles and the policy group. */
  host: string;
  aaep: string;
  leaves: readonly number[];
  /** The port on each of those leaves: 4 for eth1/4, or `[49, 2]` for the breakout port eth1/49/2. */
  port: number | readonly [port: number, subPort: number];
  /** The mode of the port channel policy, by default `active`. With `single`, the ports are in no port channel. */
  mode?: 'active' | 'passive' | 'off' | 'mac-pin' | 'single';
}

function addPolicyGroup(tree: Tree, { host, aaep, leaves, mode = 'active' }: CablingSpec): string {
  const isVpc = leaves.length > 1;
  const name = mode === 'single' ? `accportgrp-${host}_ports` : `accbundle-${host}_${isVpc ? 'vpc' : 'pc'}`;
  const group = `uni/infra/funcprof/${name}`;
  tree.put('infraFuncP', 'uni/infra/funcprof');
  if (mode === 'single') tree.put('infraAccPortGrp', group);
  else {
    tree.put('lacpLagPol', `uni/infra/lacplagp-${mode}`, { mode });
    tree.put('infraAccBndlGrp', group, { lagT: isVpc ? 'node' : 'link' });
    tree.put('infraRsLacpPol', `${group}/rslacpPol`, { tnLacpLagPolName: mode });
  }
  tree.put('infraRsAttEntP', `${group}/rsattEntP`, { tDn: toAaepDn(aaep) });
  return group;
}

/** Assigns one port of each leaf to the AAEP through a per-host policy group. Replaces any earlier assignment. */
export function configureHostPorts(tree: Tree, cabling: CablingSpec): void {
  const { host, leaves } = cabling;
  const [port = '', subPort] = [cabling.port].flat().map(String);
  const [portProfile, leafProfile] = [`uni/infra/accportprof-${host}`, `uni/infra/nprof-${host}`];
  for (const dn of [portProfile, leafProfile]) tree.remove(dn);

  const selector = `${portProfile}/hports-uplink-typ-range`;
  const range = { fromCard: '1', toCard: '1', fromPort: port, toPort: port };
  tree.put('infraAccPortP', portProfile);
  tree.put('infraHPortS', selector);
  if (subPort === undefined) tree.put('infraPortBlk', `${selector}/portblk-block1`, range);
  else
    tree.put('infraSubPortBlk', `${selector}/subportblk-block1`, {
      ...range,
      fromSubPort: subPort,
      toSubPort: subPort,
    });
  tree.put('infraRsAccBaseGrp', `${selector}/rsaccBaseGrp`, { tDn: addPolicyGroup(tree, cabling) });

  const leafSelector = `${leafProfile}/leaves-leaves-typ-range`;
  tree.put('infraNodeP', leafProfile);
  tree.put('infraRsAccPortP', `${leafProfile}/rsaccPortP-[${portProfile}]`);
  tree.put('infraLeafS', leafSelector);
  for (const leaf of leaves.map(String))
    tree.put('infraNodeBlk', `${leafSelector}/nodeblk-leaf${leaf}`, { from_: leaf, to_: leaf });
}
