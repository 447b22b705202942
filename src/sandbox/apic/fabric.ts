import { splitDn } from '../../model/dn.ts';
import type { SimulatedAttributes } from './mit/response.ts';
import { DEFAULT_DOMAIN, toAaepDn, toBindingDn, toEpgDn, toGenericDn } from './distinguished-names.ts';
import { setClusterHealth } from './health.ts';
import { NetworkTree } from './networks.ts';

export { toBindingDn, toEpgDn };
export const toUserDn = (name: string): string => `uni/userext/user-${name}`;

export interface UserSpec {
  password?: string;
  /** PEM, stored under the name `<user>.crt`. */
  cert?: string;
  privileges: 'none' | 'read' | 'write';
}

/** One fabric's object tree, with the operations of a network administrator. */
export class SimulatedFabric extends NetworkTree {
  constructor() {
    super();
    this.put('polUni', 'uni');
    this.put('infraInfra', 'uni/infra');
    this.put('aaaUserEp', 'uni/userext');
    this.put('firmwareCtrlrRunning', 'topology/pod-1/node-1/sys/ctrlrfwstatuscont/ctrlrrunning', {
      version: '6.0(8e)',
    });
    this.setControllersDown([]);
    this.addBridgeDomain('common/default');
    this.addDomain(DEFAULT_DOMAIN, this.addPool('sandbox', [[1, 4094]]));
  }

  addUser(name: string, { password, cert, privileges }: UserSpec): void {
    const dn = toUserDn(name);
    this.put('aaaUser', dn, password === undefined ? {} : { pwd: password });
    if (cert) this.put('aaaUserCert', `${dn}/usercert-${name}.crt`, { data: cert });
    if (privileges === 'none') return;
    const role = privileges === 'write' ? 'admin' : 'read-all';
    this.put('aaaUserDomain', `${dn}/userdomain-all`);
    this.put('aaaUserRole', `${dn}/userdomain-all/role-${role}`, { privType: `${privileges}Priv` });
  }

  /** The default domain is physical, and its pool has every VLAN. With `bare`, `gen-default` is not created. */
  addAaep(aaep: string, { domains = [DEFAULT_DOMAIN], bare = false } = {}): void {
    this.put('infraAttEntityP', toAaepDn(aaep));
    if (!bare) this.put('infraGeneric', toGenericDn(aaep));
    for (const domain of domains) this.linkAaep(aaep, domain);
  }

  deleteAaep(aaep: string): void {
    this.remove(toAaepDn(aaep));
  }

  /** By default, a new EPG is in `DEFAULT_DOMAIN` and in a bridge domain with no subnet. */
  addEpg(epg: string, annotations: SimulatedAttributes = {}, { domains = [DEFAULT_DOMAIN] } = {}): void {
    if (!this.get(toEpgDn(epg))) this.#createEpg(epg, domains);
    for (const [key, value] of Object.entries(annotations)) this.annotate(epg, key, value);
  }

  #createEpg(epg: string, domains: string[]): void {
    const app = splitDn(toEpgDn(epg)).parent;
    this.put('fvTenant', splitDn(app).parent);
    this.put('fvAp', app);
    this.put('fvAEPg', toEpgDn(epg));
    this.put('fvRsBd', `${toEpgDn(epg)}/rsbd`);
    for (const domain of domains) this.linkEpg(epg, domain);
  }

  /** Sets properties such as `shutdown`, `pcEnfPref` or `isAttrBasedEPg`. */
  setEpg(epg: string, attrs: SimulatedAttributes): void {
    this.put('fvAEPg', toEpgDn(epg), attrs);
  }

  deleteEpg(epg: string): void {
    this.remove(toEpgDn(epg));
  }

  annotate(epg: string, key: string, value: string): void {
    this.put('tagAnnotation', `${toEpgDn(epg)}/annotationKey-[${key}]`, { value });
  }

  unannotate(epg: string, key: string): void {
    this.remove(`${toEpgDn(epg)}/annotationKey-[${key}]`);
  }

  /** Creates or updates the binding of `epg` to `aaep`. `vlan` is a VLAN ID or a raw encap string. */
  attach(aaep: string, epg: string, vlan: number | string, attrs: SimulatedAttributes = {}): void {
    const encap = typeof vlan === 'number' ? `vlan-${vlan}` : vlan;
    if (this.get(toAaepDn(aaep))) this.put('infraGeneric', toGenericDn(aaep));
    this.put('infraRsFuncToEpg', toBindingDn(aaep, epg), { encap, ...attrs });
  }

  detach(aaep: string, epg: string): void {
    this.remove(toBindingDn(aaep, epg));
  }

  /** The other controllers report `nodes` as unavailable and are not fully fit. An empty list restores full health. */
  setControllersDown(nodes: number[]): void {
    setClusterHealth(this, nodes);
  }
}
