import { defineApicClass } from './entry.ts';
import {
  address,
  aaep,
  dn,
  definePatternField,
  mac,
  defineNameField,
  defineEnumField,
  defineTextField,
  time,
} from './shape.ts';

export const encap = definePatternField(/^(unknown|vx?lan-\d+)$/);
const yesOrNo = defineEnumField('yes no');
/** Whether a relation has resolved its target. */
const relationState = defineEnumField('formed unformed missing-target invalid-target cardinality-violation');
const allocMode = defineEnumField('static dynamic inherit');
/** An annotation key. A snapshot also reduces the property `annotation`, which other tools write to, to a key. */
const annotationKey = defineTextField((value, anonymizer) => anonymizer.mapAnnotationKey(value));
const learningSource = definePatternField(/^((learned|vmm|static|dynamic|xr|sync|bounce),?)*$/);

export const AAEP = defineApicClass('infraAttEntityP', { name: aaep, annotation: annotationKey });

/** The same class under `provacc` is the fabric's infra VLAN. */
export const BINDING = defineApicClass('infraRsFuncToEpg', {
  tDn: dn,
  encap,
  primaryEncap: encap,
  mode: defineEnumField('regular native untagged'),
  state: relationState,
  modTs: time,
  annotation: annotationKey,
});

export const TENANT = defineApicClass('fvTenant', { annotation: annotationKey });
export const APP_PROFILE = defineApicClass('fvAp', { annotation: annotationKey });

export const EPG = defineApicClass('fvAEPg', {
  shutdown: yesOrNo,
  pcEnfPref: defineEnumField('enforced unenforced'),
  isAttrBasedEPg: yesOrNo,
  annotation: annotationKey,
});

export const EPG_DOMAIN = defineApicClass('fvRsDomAtt', {
  tDn: dn,
  state: relationState,
  encap,
  primaryEncap: encap,
  classPref: defineEnumField('encap useg'),
  delimiter: definePatternField(/^.?$/),
  customEpgName: defineNameField('name'),
});

export const EPG_BRIDGE_DOMAIN = defineApicClass('fvRsBd', {
  tDn: dn,
  tnFvBDName: defineNameField('bd'),
  state: relationState,
  stateQual: defineEnumField('none default-target mismatch-target'),
});

export const BRIDGE_DOMAIN = defineApicClass('fvBD', {});
/** Its gateway is a part of its DN. */
export const SUBNET = defineApicClass('fvSubnet', {});

export const ANNOTATION = defineApicClass('tagAnnotation', {
  key: annotationKey,
  value: defineTextField((value, anonymizer, parent) =>
    String(parent.key).endsWith('-nad') ? anonymizer.mapCustomName(value) : anonymizer.mapNamespaceList(value),
  ),
  annotation: annotationKey,
});
export const POLICY_TAG = defineApicClass('tagTag', { key: annotationKey });
export const TAG = defineApicClass('tagInst', { name: annotationKey });

export const AAEP_DOMAIN = defineApicClass('infraRsDomP', { tDn: dn, state: relationState });
export const PHYSICAL_DOMAIN = defineApicClass('physDomP', {});
export const DOMAIN_POOL = defineApicClass('infraRsVlanNs', { tDn: dn, state: relationState });
export const POOL = defineApicClass('fvnsVlanInstP', { name: defineNameField('pool'), allocMode });
export const POOL_DOMAIN = defineApicClass('fvnsRtVlanNs', { tDn: dn });
/** Its range is a part of its DN. Trunk port groups have such blocks too. */
export const VLAN_BLOCK = defineApicClass('fvnsEncapBlk', { allocMode, role: defineEnumField('external internal') });

export const FABRIC_SETTINGS = defineApicClass('infraSetPol', { validateOverlappingVlans: yesOrNo });

/** A fault's text names EPGs and ports, so an anonymized snapshot retains only the causes that `pattern` captures. */
const defineFaultCausesField = (pattern: RegExp, prefix: string): ReturnType<typeof defineTextField> =>
  defineTextField((value) => {
    const causes = pattern.exec(value)?.[1];
    return causes && prefix + causes;
  });

/** `configQual:a,b, configSt:…` when a fault is raised, and `configQual (Old: a, New: b)` when it has changed since. */
export const CAUSES_IN_CHANGE_SET = /configQual(?::| \(Old:[^)]*New: )([\w-]+(?:,[\w-]+)*)/;
export const CAUSE_IN_DESCRIPTION = /debug message: ?([\w-]+)(?:: ?([^;]+))?/;

export const FAULT = defineApicClass(
  'faultInst',
  {
    code: defineEnumField('F0467'),
    severity: defineEnumField('cleared info warning minor major critical'),
    lc: defineEnumField('soaking soaking-clearing raised raised-clearing retaining'),
    changeSet: defineFaultCausesField(CAUSES_IN_CHANGE_SET, 'configQual:'),
    descr: defineFaultCausesField(CAUSE_IN_DESCRIPTION, 'debug message: '),
  },
  'eq(faultInst.code,"F0467")',
);

export const ENDPOINT = defineApicClass('fvCEp', { mac, encap, lcC: learningSource, fabricPathDn: dn });
export const ENDPOINT_PATH = defineApicClass('fvRsCEpToPathEp', { tDn: dn, lcC: learningSource });
export const ENDPOINT_ADDRESS = defineApicClass('fvIp', { addr: address });

/** One controller's view of another. */
export const CONTROLLER_VIEW = defineApicClass('infraWiNode', {
  adminSt: defineEnumField('in-service out-of-service'),
  apicMode: defineEnumField('active standby'),
  operSt: defineEnumField('available unavailable unregistered'),
  health: defineEnumField('fully-fit unknown data-layer-partially-diverged data-layer-synchronization-in-progress'),
});

export const FIRMWARE = defineApicClass('firmwareCtrlrRunning', {
  version: definePatternField(/^\d+\.\d+\([\w.]+\)$/),
});

export const FABRIC_CLASSES = [
  ...[AAEP, BINDING, EPG, EPG_DOMAIN, EPG_BRIDGE_DOMAIN, BRIDGE_DOMAIN, SUBNET, ANNOTATION, POLICY_TAG, TAG],
  ...[AAEP_DOMAIN, DOMAIN_POOL, POOL, POOL_DOMAIN, VLAN_BLOCK],
  ...[FAULT, ENDPOINT, ENDPOINT_PATH, ENDPOINT_ADDRESS, CONTROLLER_VIEW, FIRMWARE],
];
