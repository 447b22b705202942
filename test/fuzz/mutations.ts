import type { Random } from '../soak/random.ts';

const EDGE_STRINGS = [
  ...['', ' ', '0', '-1', '1e9', '*', '/', '[', ']', '[[', '{', '{}', '[{}]', 'null', '\0', '\ud800', 'ä€', '$&'],
  ...['__proto__', 'constructor', 'toString', 'length', 'dn', 'rn', 'polUni', 'children', 'attributes'],
  ...['vlan-0', 'vlan-1', 'vlan-4094', 'vlan-99999999999', 'uni', 'uni/tn-/ap-/epg-', 'uni/infra/attentp-'],
];
const EDGE_VALUES = [null, true, 0, -1, 1.5, 1e308, [], {}, [null], [[]], [{}], { toString: 1 }];
const BYTE_TOKENS = [
  ...['<', '>', '</', '/>', '<a>', '<!--', '<![CDATA[', '<?', '<!DOCTYPE a>', '&', '&#0;', '&a;', '="'],
  ...['"', '\\', '\\u', '{', '}', '[', ']', ':', ',', '{},', '\0', '\uFEFF', '77777777777'],
];

type Slot = [parent: Record<string, unknown>, key: string];

function listSlots(value: unknown, slots: Slot[] = []) {
  if (typeof value !== 'object' || !value) return slots;
  for (const [key, child] of Object.entries(value)) {
    slots.push([value as Slot[0], key]);
    listSlots(child, slots);
  }
  return slots;
}

/** Returns up to 3,000 copies of `item`, with about 1 MB of JSON at most. Each copy has its own names. */
function createCopies(item: unknown, random: Random) {
  const json = JSON.stringify(item) ?? 'null';
  const length = Math.min(random.pick([1, 2, 30, 30, 3000]), Math.ceil(1e6 / json.length));
  return Array.from({ length }, (_, index) => JSON.parse(json.replace(/"name":"/g, `$&${index}`)));
}

/** Returns a copy of `original` in which a few values are replaced, deleted, renamed, extended or repeated. */
export function mutateTree<T>(original: T, random: Random): T {
  const tree = structuredClone(original);
  const slots = listSlots(tree);
  for (let count = random.pickInteger(1, 6); count > 0; count--) {
    const [parent, key] = random.pick(slots);
    const [otherParent, otherKey] = random.pick(slots);
    const value = parent[key];
    const text = typeof value === 'string' ? value : 'a';
    const offset = random.pickInteger(0, text.length);
    const mutations = [
      () => (parent[key] = random.pick(EDGE_STRINGS)),
      () => (parent[key] = structuredClone(random.pick(EDGE_VALUES))),
      () => (parent[key] = structuredClone(otherParent[otherKey])),
      () => (parent[key] = text.slice(0, offset) + random.pick(EDGE_STRINGS) + text.slice(offset)),
      () => (parent[key] = text.slice(0, offset)),
      () => (parent[key] = text.padEnd(random.pick([65, 900, 60_000, 1e6]), random.pick(['a', '[', ',a', ' ']))),
      () => delete parent[key],
      () =>
        Array.isArray(parent) ||
        Object.defineProperty(parent, random.pick(EDGE_STRINGS), {
          value: structuredClone(value),
          enumerable: true,
          writable: true,
          configurable: true,
        }),
      () => Array.isArray(parent) && parent.push(...createCopies(value, random)),
    ];
    random.pick(mutations)();
  }
  return tree;
}

/** Returns a copy of `original` in which a few byte ranges are overwritten, inserted, deleted or repeated. */
export function mutateBytes(original: Buffer, random: Random): Buffer {
  let bytes = original;
  for (let count = random.pickInteger(1, 3); count > 0; count--) {
    const start = random.pickInteger(0, bytes.length);
    const range = bytes.subarray(start, start + random.pick([1, 1, 8, 100, 2000]));
    const repeatBytes = (part: Buffer) =>
      Buffer.alloc(Math.min(2e6, part.length * random.pick([1, 1, 2, 100, 1e5])), part.length ? part : 0);
    const replacements = [
      () => Buffer.from(range.map(() => random.pickInteger(0, 255))),
      () => Buffer.concat([repeatBytes(Buffer.from(random.pick(BYTE_TOKENS))), range]),
      () => Buffer.alloc(0),
      () => repeatBytes(range),
    ];
    const suffix = random.pickInteger(0, 9) === 0 ? Buffer.alloc(0) : bytes.subarray(start + range.length);
    bytes = Buffer.concat([bytes.subarray(0, start), random.pick(replacements)(), suffix]);
  }
  return bytes;
}
