import { parseBindingDn, splitDn } from '../../model/dn.ts';
import type { SimulatedAttributes } from './mit/response.ts';
import { toAaepDn, toEpgDn, toPathDn } from './distinguished-names.ts';
import { ResolvingTree } from './relations.ts';

/** The first and last VLAN, and the allocation mode if it differs from the pool's. */
export type SimulatedVlanBlock = [from: number, to: number, allocMode?: 'static' | 'dynamic'];

export interface EndpointSpec {
  vlan: number;
  /** The DNs of its leaf ports. */
  paths?: string[];
  ips?: string[];
  /** `vmm` alone means that only vCenter reports it. */
  lcC?: string;
}

const DEFAULT_PORT_DN = toPathDn(101, 'eth1/4');

/** Operations on VLAN pools, domains, subnets, static ports, L3Outs, endpoints and faults. `domain` is always a DN. */
export class NetworkTree extends ResolvingTree {
  /** Creates a pool or replaces its blocks, and returns its DN. */
  addPool(name: string, blocks: SimulatedVlanBlock[], mode: 'static' | 'dynamic' = 'static'): string {
    const dn = `uni/infra/vlanns-[${name}]-${mode}`;
    this.put('fvnsVlanInstP', dn);
    for (const block of this.listByClass('fvnsEncapBlk')) if (block.parent?.dn === dn) this.remove(block.dn);
    for (const [from, to, allocMode = 'inherit'] of blocks) {
      this.put('fvnsEncapBlk', `${dn}/from-[vlan-${from}]-to-[vlan-${to}]`, { allocMode });
    }
    return dn;
  }

  /** Creates a physical or VMM domain, or changes its pool, and returns its DN. */
  addDomain(domain: string, pool?: string, attrs: SimulatedAttributes = {}): string {
    const { parent } = splitDn(domain);
    if (parent !== 'uni') this.put('vmmProvP', parent);
    this.put(parent === 'uni' ? 'physDomP' : 'vmmDomP', domain, attrs);
    if (pool) this.put('infraRsVlanNs', `${domain}/rsvlanNs`, { tDn: pool });
    return domain;
  }

  linkAaep(aaep: string, domain: string): void {
    this.put('infraRsDomP', `${toAaepDn(aaep)}/rsdomP-[${domain}]`);
  }

  unlinkAaep(aaep: string, domain: string): void {
    this.remove(`${toAaepDn(aaep)}/rsdomP-[${domain}]`);
  }

  /** `attrs` may contain `customEpgName` or `delimiter`. */
  linkEpg(epg: string, domain: string, attrs: SimulatedAttributes = {}): void {
    this.put('fvRsDomAtt', `${toEpgDn(epg)}/rsdomAtt-[${domain}]`, attrs);
  }

  unlinkEpg(epg: string, domain: string): void {
    this.remove(`${toEpgDn(epg)}/rsdomAtt-[${domain}]`);
  }

  /** `bridgeDomain` has the form `tenant/name`. Each subnet is a gateway address such as `10.1.0.1/24`. */
  addBridgeDomain(bridgeDomain: string, subnets: string[] = []): void {
    const [tenant, name] = bridgeDomain.split('/');
    this.put('fvTenant', `uni/tn-${tenant}`);
    this.put('fvBD', `uni/tn-${tenant}/BD-${name}`);
    for (const ip of subnets) this.put('fvSubnet', `uni/tn-${tenant}/BD-${name}/subnet-[${ip}]`);
  }

  /** `name` is a bridge domain in the EPG's tenant or in `common`. */
  useBridgeDomain(epg: string, name: string): void {
    this.put('fvRsBd', `${toEpgDn(epg)}/rsbd`, { tnFvBDName: name });
  }

  addEpgSubnet(epg: string, ip: string): void {
    this.put('fvSubnet', `${toEpgDn(epg)}/subnet-[${ip}]`);
  }

  addStaticPort(epg: string, vlan: number, path = DEFAULT_PORT_DN): void {
    this.put('fvRsPathAtt', `${toEpgDn(epg)}/rspathAtt-[${path}]`, { encap: `vlan-${vlan}` });
  }

  /** `l3Out` has the form `tenant/name`. */
  addL3Out(l3Out: string, vlan: number, path = DEFAULT_PORT_DN): void {
    const [tenant, name] = l3Out.split('/');
    const rnByClass = {
      fvTenant: `tn-${tenant}`,
      l3extOut: `out-${name}`,
      l3extLNodeP: 'lnodep-nodes',
      l3extLIfP: 'lifp-ports',
    };
    let dn = 'uni';
    for (const [cls, rn] of Object.entries(rnByClass)) this.put(cls, (dn += `/${rn}`));
    this.put('l3extRsPathL3OutAtt', `${dn}/rspathL3OutAtt-[${path}]`, { encap: `vlan-${vlan}` });
  }

  /** The infra VLAN uses the same class as a binding, but is not one. */
  enableInfraVlan(aaep: string, vlan: number): void {
    const dn = `${toAaepDn(aaep)}/provacc`;
    this.put('infraProvAcc', dn);
    const attrs = { encap: `vlan-${vlan}`, state: 'formed' };
    this.put('infraRsFuncToEpg', `${dn}/rsfuncToEpg-[${toEpgDn('infra/access/default')}]`, attrs);
  }

  /** Leaves `fabricPathDn` empty, as a real APIC may. */
  learnEndpoint(
    epg: string,
    mac: string,
    { vlan, paths = [DEFAULT_PORT_DN], ips = [], lcC = 'learned' }: EndpointSpec,
  ): void {
    this.removeEndpoint(epg, mac);
    const name = mac.toUpperCase();
    const dn = `${toEpgDn(epg)}/cep-${name}`;
    this.put('fvCEp', dn, { name, mac: name, encap: `vlan-${vlan}`, lcC, fabricPathDn: '' });
    for (const tDn of paths) this.put('fvRsCEpToPathEp', `${dn}/rscEpToPathEp-[${tDn}]`, { tDn, lcC });
    for (const addr of ips) this.put('fvIp', `${dn}/ip-[${addr}]`, { addr });
  }

  removeEndpoint(epg: string, mac: string): void {
    this.remove(`${toEpgDn(epg)}/cep-${mac.toUpperCase()}`);
  }

  /**
   * Raises fault F0467 (a leaf failed to deploy `epg`) with a `cause` such as `invalid-vlan`, and returns its DN.
   * The fault is on the static `port` if given, otherwise on `aaep`, which defaults to the EPG's first AAEP.
   */
  raiseFault(epg: string, cause: string, location: { leaf?: number; aaep?: string; port?: string } = {}): string {
    const bindings = this.listByClass('infraRsFuncToEpg').map(({ dn }) => parseBindingDn(dn));
    const {
      leaf = 101,
      port,
      aaep = bindings.find((binding) => binding?.epg === toEpgDn(epg))?.aaep ?? 'default',
    } = location;
    const path = port ? `stpathatt-[${port}]` : `attEntitypathatt-[${aaep}]`;
    const element = `topology/pod-1/node-${leaf}/local/svc-policyelem-id-0`;
    const dn = `${element}/uni/epp/fv-[${toEpgDn(epg)}]/node-${leaf}/${path}/nwissues/fault-F0467`;
    this.put('faultInst', dn, {
      code: 'F0467',
      cause: 'configuration-failed',
      changeSet: `configQual:${cause}, configSt:failed-to-apply, debugMessage:${cause}: see the description;, temporaryError:no`,
      descr: `Configuration failed for ${toEpgDn(epg)} node ${leaf} ${port ?? aaep} due to ${cause}`,
      severity: 'minor',
      lc: 'raised',
      modTs: 'never',
    });
    return dn;
  }

  /** APIC retains a cleared fault for some time. */
  clearFault(dn: string): void {
    this.put('faultInst', dn, { severity: 'cleared', lc: 'retaining' });
  }
}
