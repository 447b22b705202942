// The objects that deploy a VLAN on one port, port channel or vPC. That path is a part of their DN.
import { defineApicClass } from './entry.ts';
import { encap } from './fabric.ts';
import { time } from './shape.ts';

const PATH_FIELDS = { encap, primaryEncap: encap, modTs: time };

export const STATIC_PATH = defineApicClass('fvRsPathAtt', PATH_FIELDS);
export const L3OUT_PATH = defineApicClass('l3extRsPathL3OutAtt', PATH_FIELDS);
