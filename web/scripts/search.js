// Parses the text of the report's search box into row predicates. Shares its global scope with page.js.
/* eslint @typescript-eslint/no-unused-vars: [error, { varsIgnorePattern: '^(buildSearchEntry|parseSearch)$' }] */

const MAC_PATTERN = /\b([\da-f]{2}:){5}[\da-f]{2}\b/g;

const splitWords = (text = '') => text.split(/\s+/).filter(Boolean);

/** Converts an address or subnet to its family and prefix bits, so that subnet containment is a string prefix test. */
function toBits(text) {
  const [address, length] = text.split('/');
  const formatBits = (family, numbers, width) =>
    family +
    numbers
      .map((number) => number.toString(2).padStart(width, '0'))
      .join('')
      .slice(0, length || undefined);
  if (/^\d{1,3}(\.\d{1,3}){3}$/.test(address)) return formatBits('4', address.split('.').map(Number), 8);
  if (!/^[\da-f:]+$/.test(address) || !URL.canParse(`http://[${address}]`)) return undefined;
  const [head, tail = []] = address.split('::').map((part) => part.split(':').filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill('0'), ...tail];
  return formatBits(
    '6',
    groups.map((group) => parseInt(group, 16)),
    16,
  );
}

/** Builds the search entry of an EPG row or a workload. Adds each MAC address in the Cisco and Windows formats too. */
function buildSearchEntry(texts, addresses, vlans = []) {
  const text = texts
    .join(' ')
    .toLowerCase()
    .replace(MAC_PATTERN, (mac) => {
      const digits = mac.replaceAll(':', '');
      return [mac, mac.replaceAll(':', '-'), digits, digits.match(/..../g).join('.')].join(' ');
    });
  let prefixes;
  return {
    text,
    vlans,
    getPrefixes: () => (prefixes ??= addresses.flatMap((address) => toBits(address.toLowerCase()) ?? [])),
  };
}

function buildPredicate(word, rows, workloads) {
  const vlan = /^(?:vlan-?)?(\d{1,4})$/.exec(word)?.[1];
  const hasVlan = ({ vlans }) => vlans.includes(vlan);
  // A number that is the VLAN of some EPG matches only that VLAN, not every name and address with those digits.
  if (vlan && rows.some(hasVlan)) return hasVlan;

  const leaf = /^leaf-?(\d+)$/.exec(word)?.[1];
  const leafPattern = new RegExp(`\\blea(f|ves) (\\d+-)?${leaf}\\b`);
  if (leaf) return ({ text }) => leafPattern.test(text) || text.includes(word);

  const bits = toBits(word);
  if (bits) {
    const isInSubnet = ({ getPrefixes }) => getPrefixes().some((prefix) => prefix.startsWith(bits));
    // If a workload has exactly this address, do not match the other workloads in its subnet.
    if (!word.includes('/') && workloads.some(isInSubnet)) return isInSubnet;
    return (entry) => isInSubnet(entry) || entry.getPrefixes().some((subnet) => bits.startsWith(subnet));
  }
  // vSphere names the port group of EPG Prod/shop/web Prod|shop|web.
  return ({ text }) => text.includes(word.replaceAll('|', '/'));
}

/** Returns one predicate per word of `text`. `vlan 211` and `leaf 101` each count as one word. */
const parseSearch = (text, rows, workloads) =>
  splitWords(text.toLowerCase().replace(/\b(vlan|leaf)\s+(?=\d)/g, '$1-')).map((word) =>
    buildPredicate(word, rows, workloads),
  );
