import assert from 'node:assert/strict';
import { createPortGroupResolver } from '../../src/commands/export/mtv/sources.ts';
import { readEpgsAndPortGroups, readVCenters } from '../../src/observe/onboard/vmware.ts';
import { TransientError } from '../../src/runtime/errors.ts';
import { toEpgDn, toVmwareDomainDn } from '../../src/sandbox/apic/distinguished-names.ts';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { createOnboardFabric, createFabricSource, VDS } from './fixture.ts';

const [WEB, PORT_GROUP_NAME, SECOND_DOMAIN] = ['Prod/shop/web', 'Prod|shop|web', toVmwareDomainDn('vds-2')];

type FabricSetup = (fabric: SimulatedFabric) => unknown;

const useNameWithSlash: FabricSetup = (fabric) => fabric.linkEpg(WEB, VDS, { customEpgName: '10.1.0.0/24' });
const addToSecondDomain: FabricSetup = (fabric) => fabric.linkEpg(WEB, fabric.addDomain(SECOND_DOMAIN));
const withVCenterHosts =
  (...names: string[]): FabricSetup =>
  (fabric) =>
    names.forEach((hostOrIp, index) =>
      fabric.put('vmmCtrlrP', `${[VDS, SECOND_DOMAIN][index]}/ctrlr-vc`, { hostOrIp }),
    );
const withPortGroupId =
  (oid: string, name = PORT_GROUP_NAME, domain = 'vds'): FabricSetup =>
  (fabric) =>
    fabric.put('hvsExtPol', `comp/prov-VMware/ctrlr-[${domain}]-vc/sw-dvs-1/extpol-${oid}`, { name, oid });

describe("a port group's source in a NetworkMap", () => {
  const cases: [string, object | RegExp, ...FabricSetup[]][] = [
    ['is its name', { name: PORT_GROUP_NAME }],
    [
      'includes its id if APIC reports one',
      { name: PORT_GROUP_NAME, id: 'dvportgroup-1' },
      withPortGroupId('dvportgroup-1'),
    ],
    ['is missing if its name contains a slash', /contains a slash/, useNameWithSlash],
    [
      'is only its id if its name contains a slash',
      { id: 'dvportgroup-1' },
      useNameWithSlash,
      withPortGroupId('dvportgroup-1', '10.1.0.0/24'),
    ],
    [
      'is only its id if vCenter reports its name with an escaped slash',
      { id: 'dvportgroup-1' },
      useNameWithSlash,
      withPortGroupId('dvportgroup-1', '10.1.0.0%2f24'),
    ],
    ['is missing if a second domain has its name', /also in the VMware domain vds-2/, addToSecondDomain],
    [
      "is missing if another EPG's port group there has its name",
      /also in/,
      (fabric) => (
        fabric.addEpg('a/b/c'),
        fabric.linkEpg('a/b/c', fabric.addDomain(SECOND_DOMAIN), { customEpgName: PORT_GROUP_NAME })
      ),
    ],
    [
      "is its own domain's id",
      { id: 'dvportgroup-2' },
      addToSecondDomain,
      withPortGroupId('dvportgroup-1', PORT_GROUP_NAME, 'vds-2'),
      withPortGroupId('dvportgroup-2'),
    ],
    [
      'is missing if two port groups of its domain have its name',
      /several/,
      withPortGroupId('dvportgroup-1'),
      withPortGroupId('dvportgroup-2'),
    ],
    [
      'is its name if those are in two vCenters',
      { name: PORT_GROUP_NAME },
      withPortGroupId('dvportgroup-1'),
      withPortGroupId('dvportgroup-2'),
      withVCenterHosts('vc1.example'),
      (fabric) => fabric.put('vmmCtrlrP', `${VDS}/ctrlr-other`, { hostOrIp: 'vc2.example' }),
    ],
    [
      'is never one of two ids',
      /also in/,
      addToSecondDomain,
      withPortGroupId('dvportgroup-1'),
      withPortGroupId('dvportgroup-2'),
    ],
    [
      'is its name if the second domain is in another vCenter',
      { name: PORT_GROUP_NAME },
      addToSecondDomain,
      withVCenterHosts('vc1.example', 'vc10.example'),
    ],
    ['is missing if only one vCenter is known', /also in/, addToSecondDomain, withVCenterHosts('vc1.example')],
    [
      'is missing if a short name may be the same vCenter',
      /also in/,
      addToSecondDomain,
      withVCenterHosts('VC1', 'vc1.example'),
    ],
    [
      'is missing if an address may be the same vCenter',
      /also in/,
      addToSecondDomain,
      withVCenterHosts('vc1.example', '192.0.2.1'),
    ],
  ];
  for (const [title, expected, ...setups] of cases) {
    it(title, async () => {
      const fabric = createOnboardFabric([WEB]);
      for (const setUp of setups) setUp(fabric);
      const source = createFabricSource(fabric);
      const actual = createPortGroupResolver(
        await readEpgsAndPortGroups(source),
        'vds',
        await readVCenters(source),
      )(toEpgDn(WEB));
      if (expected instanceof RegExp) assert.match(actual as string, expected);
      else assert.deepEqual(actual, expected);
    });
  }

  it('reports a failed read of the ids, instead of a missing id', async () => {
    const fabric = createOnboardFabric([WEB]);
    useNameWithSlash(fabric);
    const source = createFabricSource(fabric);
    const readOrFail: typeof source.read = (entry) =>
      entry.cls === 'hvsExtPol' ? Promise.reject(new TransientError('APIC is busy')) : source.read(entry);
    const vCenters = await readVCenters({ ...source, read: readOrFail });
    const actual = createPortGroupResolver(await readEpgsAndPortGroups(source), 'vds', vCenters)(toEpgDn(WEB));
    assert.match(actual as string, /its id could not be read \(APIC is busy\)/);
  });
});
