import type { SimulatedAttributes } from './mit/response.ts';

export interface MoClass {
  /** The relative name, with the naming properties in braces. */
  rn: string;
  /** The allowed parent classes. If undefined, any class is allowed. */
  parent?: string | string[];
  /** The writable properties and their defaults, in addition to the naming properties and `annotation`. */
  writable?: SimulatedAttributes;
  readOnly?: SimulatedAttributes;
}

const DESCRIPTION_DEFAULTS = { descr: '', nameAlias: '' };
const OWNER_DEFAULTS = { ...DESCRIPTION_DEFAULTS, ownerKey: '', ownerTag: '' };
const NAME_DEFAULTS = { ...DESCRIPTION_DEFAULTS, name: '' };
const ENCAP_DEFAULTS = { encap: 'unknown', primaryEncap: 'unknown', instrImedcy: 'lazy' };
const buildDisabledDefaults = (names: string): SimulatedAttributes =>
  Object.fromEntries(names.split(' ').map((name) => [name, 'no']));
const buildEmptyDefaults = (names: string): SimulatedAttributes =>
  Object.fromEntries(names.split(' ').map((name) => [name, '']));

const TRUNK_PORT_GROUP = {
  parent: 'vmmDomP',
  writable: buildEmptyDefaults(
    'aggrImedcy allocMode classPref featureFlags forgedTransmit idConsumerDn macChange promMode untagged',
  ),
};
const POLICY_GROUPS = ['infraAccPortGrp', 'infraAccBndlGrp'];

/** The classes that associate a leaf port with an AAEP. */
const ACCESS_POLICIES: Record<string, MoClass> = {
  infraNodeP: { rn: 'nprof-{name}', parent: 'infraInfra', writable: OWNER_DEFAULTS },
  infraLeafS: { rn: 'leaves-{name}-typ-{type}', parent: 'infraNodeP', writable: OWNER_DEFAULTS },
  infraNodeBlk: { rn: 'nodeblk-{name}', parent: 'infraLeafS', writable: { from_: '1', to_: '1' } },
  infraRsAccPortP: { rn: 'rsaccPortP-[{tDn}]', parent: 'infraNodeP' },
  infraAccPortP: { rn: 'accportprof-{name}', parent: 'infraInfra', writable: OWNER_DEFAULTS },
  infraFexP: { rn: 'fexprof-{name}', parent: 'infraInfra', writable: OWNER_DEFAULTS },
  infraFexBndlGrp: { rn: 'fexbundle-{name}', parent: 'infraFexP', writable: OWNER_DEFAULTS },
  infraHPortS: { rn: 'hports-{name}-typ-{type}', parent: ['infraAccPortP', 'infraFexP'], writable: OWNER_DEFAULTS },
  infraPortBlk: {
    rn: 'portblk-{name}',
    parent: 'infraHPortS',
    writable: { fromCard: '1', toCard: '1', fromPort: '1', toPort: '1' },
  },
  infraSubPortBlk: {
    rn: 'subportblk-{name}',
    parent: 'infraHPortS',
    writable: { fromCard: '1', toCard: '1', fromPort: '1', toPort: '1', fromSubPort: '1', toSubPort: '1' },
  },
  infraRsAccBaseGrp: { rn: 'rsaccBaseGrp', parent: 'infraHPortS', writable: { tDn: '', fexId: '101' } },
  infraFuncP: { rn: 'funcprof', parent: 'infraInfra', writable: NAME_DEFAULTS },
  infraAccPortGrp: { rn: 'accportgrp-{name}', parent: 'infraFuncP', writable: OWNER_DEFAULTS },
  infraAccBndlGrp: { rn: 'accbundle-{name}', parent: 'infraFuncP', writable: { ...OWNER_DEFAULTS, lagT: 'link' } },
  infraRsAttEntP: { rn: 'rsattEntP', parent: POLICY_GROUPS, writable: { tDn: '' } },
  infraRsLacpPol: { rn: 'rslacpPol', parent: 'infraAccBndlGrp', writable: { tnLacpLagPolName: '' } },
  infraRsLldpIfPol: { rn: 'rslldpIfPol', parent: POLICY_GROUPS, writable: { tnLldpIfPolName: '' } },
  lacpLagPol: {
    rn: 'lacplagp-{name}',
    parent: 'infraInfra',
    writable: { ...OWNER_DEFAULTS, mode: 'off', ctrl: '', minLinks: '1', maxLinks: '16' },
  },
  lldpIfPol: {
    rn: 'lldpIfP-{name}',
    parent: 'infraInfra',
    writable: { ...OWNER_DEFAULTS, adminRxSt: 'enabled', adminTxSt: 'enabled' },
  },
};

/** The classes that a POST to the simulated APIC can create. */
export const MO_CLASSES = new Map<string, MoClass>(
  Object.entries<MoClass>({
    ...ACCESS_POLICIES,
    polUni: { rn: 'uni' },
    infraInfra: { rn: 'infra', parent: 'polUni' },
    infraAttEntityP: {
      rn: 'attentp-{name}',
      parent: 'infraInfra',
      writable: OWNER_DEFAULTS,
      readOnly: { configIssues: '' },
    },
    infraGeneric: { rn: 'gen-{name}', parent: 'infraAttEntityP', writable: DESCRIPTION_DEFAULTS },
    infraRsFuncToEpg: {
      rn: 'rsfuncToEpg-[{tDn}]',
      parent: ['infraGeneric', 'infraProvAcc'],
      writable: { ...ENCAP_DEFAULTS, mode: 'regular' },
      readOnly: { tCl: 'fvAEPg', tType: 'mo', rType: 'mo', forceResolve: 'yes', stateQual: 'none' },
    },
    fvTenant: { rn: 'tn-{name}', parent: 'polUni', writable: OWNER_DEFAULTS },
    fvAp: { rn: 'ap-{name}', parent: 'fvTenant', writable: { ...OWNER_DEFAULTS, prio: 'unspecified' } },
    fvAEPg: {
      rn: 'epg-{name}',
      parent: 'fvAp',
      writable: {
        ...DESCRIPTION_DEFAULTS,
        ...{
          pcEnfPref: 'unenforced',
          prefGrMemb: 'exclude',
          prio: 'unspecified',
          shutdown: 'no',
          isAttrBasedEPg: 'no',
        },
        ...{ exceptionTag: '', floodOnEncap: 'disabled', fwdCtrl: '', hasMcastSource: 'no', matchT: 'AtleastOne' },
      },
      readOnly: { configIssues: '', configSt: 'applied', pcTag: '16386', scope: '2162688' },
    },
    fvRsBd: { rn: 'rsbd', parent: 'fvAEPg', writable: { tnFvBDName: 'default' }, readOnly: { tCl: 'fvBD' } },
    fvBD: {
      rn: 'BD-{name}',
      parent: 'fvTenant',
      writable: {
        ...OWNER_DEFAULTS,
        arpFlood: 'no',
        ipLearning: 'yes',
        limitIpLearnToSubnets: 'yes',
        unicastRoute: 'yes',
        unkMacUcastAct: 'proxy',
      },
    },
    fvRsCtx: { rn: 'rsctx', parent: 'fvBD', writable: { tnFvCtxName: '' } },
    fvSubnet: {
      rn: 'subnet-[{ip}]',
      parent: ['fvBD', 'fvAEPg'],
      writable: { ...NAME_DEFAULTS, ctrl: '', preferred: 'no', scope: 'private', virtual: 'no' },
    },
    fvRsDomAtt: {
      rn: 'rsdomAtt-[{tDn}]',
      parent: 'fvAEPg',
      writable: {
        ...ENCAP_DEFAULTS,
        classPref: 'encap',
        customEpgName: '',
        delimiter: '',
        resImedcy: 'lazy',
        switchingMode: 'native',
        untagged: 'no',
      },
    },
    fvRsPathAtt: {
      rn: 'rspathAtt-[{tDn}]',
      parent: 'fvAEPg',
      writable: { ...ENCAP_DEFAULTS, descr: '', mode: 'regular' },
    },
    l3extOut: { rn: 'out-{name}', parent: 'fvTenant', writable: OWNER_DEFAULTS },
    l3extLNodeP: { rn: 'lnodep-{name}', parent: 'l3extOut', writable: OWNER_DEFAULTS },
    l3extLIfP: { rn: 'lifp-{name}', parent: 'l3extLNodeP', writable: OWNER_DEFAULTS },
    l3extRsPathL3OutAtt: {
      rn: 'rspathL3OutAtt-[{tDn}]',
      parent: 'l3extLIfP',
      writable: { addr: '0.0.0.0', encap: 'unknown', ifInstT: 'ext-svi', mode: 'regular' },
    },
    infraProvAcc: { rn: 'provacc', parent: 'infraAttEntityP', writable: NAME_DEFAULTS },
    infraRsDomP: { rn: 'rsdomP-[{tDn}]', parent: 'infraAttEntityP' },
    infraSetPol: {
      rn: 'settings',
      parent: 'infraInfra',
      writable: {
        ...NAME_DEFAULTS,
        ...buildDisabledDefaults(
          'disableEpDampening domainValidation enableMoStreaming enableRemoteLeafDirect enforceSubnetCheck',
        ),
        ...buildDisabledDefaults(
          'opflexpAuthenticateClients opflexpUseSsl reallocateGipo unicastXrEpLearnDisable validateOverlappingVlans',
        ),
      },
    },
    physDomP: { rn: 'phys-{name}', parent: 'polUni', writable: OWNER_DEFAULTS },
    l3extDomP: { rn: 'l3dom-{name}', parent: 'polUni', writable: OWNER_DEFAULTS },
    vmmProvP: { rn: 'vmmp-{vendor}', parent: 'polUni' },
    vmmDomP: { rn: 'dom-{name}', parent: 'vmmProvP', writable: { ...OWNER_DEFAULTS, delimiter: '', mode: 'default' } },
    vmmCtrlrP: { rn: 'ctrlr-{name}', parent: 'vmmDomP', writable: { hostOrIp: '' } },
    vmmUsrAggr: { rn: 'usraggr-{name}', ...TRUNK_PORT_GROUP },
    vmmUsrCustomAggr: { rn: 'usrcustomaggr-{name}', ...TRUNK_PORT_GROUP },
    infraRsVlanNs: { rn: 'rsvlanNs', parent: ['physDomP', 'l3extDomP', 'vmmDomP'], writable: { tDn: '' } },
    fvnsVlanInstP: { rn: 'vlanns-[{name}]-{allocMode}', parent: 'infraInfra', writable: OWNER_DEFAULTS },
    fvnsEncapBlk: {
      rn: 'from-[{from}]-to-[{to}]',
      parent: ['fvnsVlanInstP', 'vmmUsrAggr', 'vmmUsrCustomAggr'],
      writable: { ...NAME_DEFAULTS, allocMode: 'inherit', role: 'external' },
    },
    tagAnnotation: { rn: 'annotationKey-[{key}]', writable: { value: '' } },
    tagTag: { rn: 'tagKey-{key}', writable: { value: '' } },
    tagInst: { rn: 'tag-{name}' },
    aaaUserEp: { rn: 'userext', parent: 'polUni' },
    aaaUser: {
      rn: 'user-{name}',
      parent: 'aaaUserEp',
      writable: {
        ...OWNER_DEFAULTS,
        pwd: '',
        accountStatus: 'active',
        expires: 'no',
        firstName: '',
        lastName: '',
        email: '',
      },
    },
    aaaUserDomain: { rn: 'userdomain-{name}', parent: 'aaaUser', writable: OWNER_DEFAULTS },
    aaaUserRole: { rn: 'role-{name}', parent: 'aaaUserDomain', writable: { ...OWNER_DEFAULTS, privType: 'readPriv' } },
    aaaUserCert: { rn: 'usercert-{name}', parent: 'aaaUser', writable: { ...OWNER_DEFAULTS, data: '' } },
  }),
);

const PROPERTY_PLACEHOLDER = /\{(\w+)\}/g;

/** Builds a relative name from the naming properties that `getValue` returns. */
export const formatRn = ({ rn }: MoClass, getValue: (property: string) => string): string =>
  rn.replace(PROPERTY_PLACEHOLDER, (_, property: string) => getValue(property));

/** Returns the naming properties in `rn`, or `undefined` if `rn` does not match `moClass`. */
export function parseRn(moClass: MoClass, rn: string): SimulatedAttributes | undefined {
  const pattern = moClass.rn.replace(/[[\]]/g, '\\$&').replace(PROPERTY_PLACEHOLDER, '(?<$1>.*)');
  const match = new RegExp(`^${pattern}$`, 's').exec(rn);
  return match ? { ...match.groups } : undefined;
}
