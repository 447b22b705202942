import { defineApicClass } from './entry.ts';
import { encap } from './fabric.ts';
import { L3OUT_PATH, STATIC_PATH } from './paths.ts';
import { definePatternField, opaque } from './shape.ts';

const ENCAPS = { encap, primaryEncap: encap };

/** The classes other than bindings and EPG domains that can use a VLAN on a leaf port, with a description for messages. */
export const VLAN_CONSUMER_CLASSES = [
  { description: 'a static port', entry: STATIC_PATH },
  { description: 'a static leaf', entry: defineApicClass('fvRsNodeAtt', ENCAPS) },
  { description: 'a static endpoint', entry: defineApicClass('fvStCEp', ENCAPS) },
  { description: 'an L3Out', entry: L3OUT_PATH },
  { description: 'a floating L3Out', entry: defineApicClass('l3extVirtualLIfP', ENCAPS) },
  { description: 'a floating L3Out', entry: defineApicClass('l3extRsDynPathAtt', ENCAPS) },
  { description: 'an L2Out', entry: defineApicClass('l2extRsEBd', ENCAPS) },
  { description: 'a service device', entry: defineApicClass('vnsLIf', ENCAPS) },
  { description: 'a service device', entry: defineApicClass('vnsCIf', ENCAPS) },
  { description: 'in-band management', entry: defineApicClass('mgmtInB', ENCAPS) },
];

/** A port group, with the VLAN that APIC allocated to it. */
export const PORT_GROUP_VLAN = defineApicClass('vmmEpPD', ENCAPS);

/** `gen-default`, which is created under an AAEP with its first binding. */
export const BINDING_PARENT = defineApicClass('infraGeneric', {});

export const VMM_DOMAIN = defineApicClass('vmmDomP', { delimiter: definePatternField(/^.?$/) });
export const VCENTER = defineApicClass('vmmCtrlrP', { hostOrIp: opaque });
/** A port group as vCenter reports it. `oid` is its id there, such as `dvportgroup-123`. */
export const VCENTER_PORT_GROUP = defineApicClass('hvsExtPol', { name: opaque, oid: opaque });
