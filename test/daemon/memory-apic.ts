import { ApicError, parseApicResponse } from '../../src/apic/response.ts';
import { ApicClient } from '../../src/apic/client.ts';
import { MitQuery } from '../../src/sandbox/apic/mit/query.ts';
import { buildMitResponse, RequestRejectedError } from '../../src/sandbox/apic/mit/response.ts';
import { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { AAEP } from '../support/nads.ts';
import { sleep } from './clock.ts';

/** The real APIC client on top of the simulated fabric, without a network. `trees` has one object tree per host. */
export class MemoryApic {
  fabric = new SimulatedFabric();
  trees = { a: this.fabric, b: this.fabric };
  /** Each request as `path?query`. */
  requests = [];
  bytes = 0;
  /** Fault injection: given a request and its host, returns the HTTP status to fail with, or undefined. */
  fault = () => undefined;
  /** Given a request, returns the delay between computing the response and delivering it. */
  getLatencyMs = () => 0;

  constructor(hosts = ['a']) {
    this.fabric.addAaep(AAEP);
    const settings = { hosts, username: 'reader', login: { kind: 'password', password: '' }, timeoutMs: 30_000 };
    this.client = new ApicClient(settings, undefined, { send: (host, request) => this.#respond(host, request) });
  }

  publish(epg, vlan, { namespace = 'shop', aaep = AAEP } = {}) {
    this.fabric.addEpg(epg, { 'cno-namespace': namespace });
    this.fabric.attach(aaep, epg, vlan);
  }

  async #respond(host, { path, query = {} }) {
    if (path.includes('/aaa')) return { totalCount: 1, objects: [{ attributes: { token: 'token' } }] };
    const params = new URLSearchParams(query);
    const request = `${path}?${decodeURIComponent(params.toString())}`;
    this.requests.push(request);
    const status = this.fault(request, host);
    const text = JSON.stringify(status ? buildMitResponse() : this.#runQuery(this.trees[host], path, params));
    this.bytes += text.length;
    const latencyMs = this.getLatencyMs(request);
    if (latencyMs > 0) await sleep(latencyMs);
    return parseApicResponse(status || 200, text, String);
  }

  #runQuery(tree, path, params) {
    const [, kind, name] = /^\/api\/(mo|class)\/(.*)\.json$/.exec(path);
    try {
      return new MitQuery(tree, kind === 'mo' ? { dn: name } : { cls: name }, params, (mo) => !tree.isHidden(mo)).run(
        Infinity,
      );
    } catch (error) {
      throw error instanceof RequestRejectedError
        ? new ApicError('error', error.message, { status: error.status })
        : error;
    }
  }
}
