// The access policies that map a leaf port to its policy group and AAEP.
import { defineApicClass } from './entry.ts';
import { digits, dn, defineEnumField, opaque } from './shape.ts';

/** A selector of the type `ALL` has no blocks, and selects everything. */
const selectorType = defineEnumField('range ALL ALL_IN_POD');
const PORT_RANGE = { fromCard: digits, toCard: digits, fromPort: digits, toPort: digits };

/** Both are children of a leaf profile. */
export const LEAF_SELECTOR = defineApicClass('infraLeafS', { type: selectorType });
export const LEAF_PORT_PROFILE = defineApicClass('infraRsAccPortP', { tDn: dn });
export const LEAF_BLOCK = defineApicClass('infraNodeBlk', { from_: digits, to_: digits });

/** A child of a port profile, or of a FEX's profile. */
export const PORT_SELECTOR = defineApicClass('infraHPortS', { type: selectorType });
export const PORT_BLOCK = defineApicClass('infraPortBlk', PORT_RANGE);
export const BREAKOUT_BLOCK = defineApicClass('infraSubPortBlk', {
  ...PORT_RANGE,
  fromSubPort: digits,
  toSubPort: digits,
});
/** `fexId` is meaningful only if `tDn` is the group of a FEX profile. */
export const SELECTOR_GROUP = defineApicClass('infraRsAccBaseGrp', { tDn: dn, fexId: digits });

/** An interface override assigns a policy group to one path, and takes precedence over the selectors. */
export const OVERRIDE = defineApicClass('infraHPathS', {});
export const OVERRIDE_PATH = defineApicClass('infraRsHPathAtt', { tDn: dn });
export const OVERRIDE_GROUP = defineApicClass('infraRsPathToAccBaseGrp', { tDn: dn });

export const PORT_GROUP = defineApicClass('infraAccPortGrp', {});
export const BUNDLE_GROUP = defineApicClass('infraAccBndlGrp', {
  lagT: defineEnumField('node link not-aggregated fc-link'),
});
export const GROUP_AAEP = defineApicClass('infraRsAttEntP', { tDn: dn });
export const GROUP_LACP = defineApicClass('infraRsLacpPol', { tDn: dn, tnLacpLagPolName: opaque });
export const LACP_POLICY = defineApicClass('lacpLagPol', {
  mode: defineEnumField('off active passive mac-pin mac-pin-nicload explicit-failover'),
});

export const ACCESS_POLICY_CLASSES = [
  ...[LEAF_SELECTOR, LEAF_PORT_PROFILE, LEAF_BLOCK, PORT_SELECTOR, PORT_BLOCK, BREAKOUT_BLOCK, SELECTOR_GROUP],
  ...[OVERRIDE, OVERRIDE_PATH, OVERRIDE_GROUP, PORT_GROUP, BUNDLE_GROUP, GROUP_AAEP, GROUP_LACP, LACP_POLICY],
];
