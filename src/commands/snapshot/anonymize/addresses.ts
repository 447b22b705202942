import { randomInt } from 'node:crypto';
import ipaddr from 'ipaddr.js';

/** Link-local and loopback addresses are significant, so they stay in their ranges and no other address is mapped into them. */
const PRESERVED_RANGES = ['169.254.0.0/16', '127.0.0.0/8', 'fe80::/10'].map((range) => ipaddr.parseCIDR(range));

/** A trie node for one prefix: whether the next bit is inverted, and the child nodes for the two longer prefixes. */
type PrefixNode = [flip: number, zero?: PrefixNode, one?: PrefixNode];

/** Prefix-preserving IP address anonymization: each address stays inside or outside of each subnet. */
export class AddressMap {
  /** The bit flips are random and are never persisted. */
  readonly #roots: Record<'ipv4' | 'ipv6', PrefixNode> = { ipv4: [0], ipv6: [0] };
  readonly #cache = new Map<string, string>();

  constructor() {
    for (const [address, length] of PRESERVED_RANGES) this.#mapBits(address, length, length - 1);
  }

  /** Maps an address or a subnet. Returns `undefined` if `text` is neither. */
  replace(text: string): string | undefined {
    if (this.#cache.has(text)) return this.#cache.get(text);
    const [, address = '', length = ''] = /^([^/%]+)(?:%[^/]*)?(\/\d+)?$/.exec(text) ?? [];
    if (!ipaddr.IPv4.isValidFourPartDecimal(address) && !ipaddr.IPv6.isValid(address)) return undefined;
    this.#cache.set(text, this.#mapBits(ipaddr.parse(address), Infinity, 0) + length);
    return this.#cache.get(text);
  }

  /** Maps the first `bitCount` bits. A new trie node gets a random flip, unless its prefix has at most `preservedBitCount` bits. */
  #mapBits(address: ipaddr.IPv4 | ipaddr.IPv6, bitCount: number, preservedBitCount: number): string {
    const bytes = address.toByteArray();
    let prefix = this.#roots[address.kind()];
    for (let bit = 0; bit < Math.min(bitCount, bytes.length * 8); bit++) {
      const [index, shift] = [bit >> 3, 7 - (bit & 7)];
      const byte = bytes[index] ?? 0;
      bytes[index] = byte ^ (prefix[0] << shift);
      prefix = prefix[(byte >> shift) & 1 ? 2 : 1] ??= [bit < preservedBitCount ? 0 : randomInt(2)];
    }
    return ipaddr.fromByteArray(bytes).toString();
  }
}
