import assert from 'node:assert/strict';
import {
  formatEventMessage,
  formatFinding,
  formatFindingMessage,
  formatFindingsByReason,
  listRemediations,
} from '../../src/model/findings/format.ts';
import { REMEDIATIONS } from '../../src/model/reason.ts';

const EPG = 'uni/tn-Prod/ap-shop/epg-web';

describe('formatting a finding', () => {
  it("appends the shared parameters to the reason's own sentence, and then the remediation", () => {
    const retention = { isAwaitingPrune: true, usage: { kind: 'unlistable', cause: 'forbidden' } };
    assert.equal(
      formatFindingMessage({ reason: 'EpgDeleted', epg: EPG, degraded: 'APIC 2 is not fully fit.', retention }),
      'EPG Prod/shop/web was deleted. APIC 2 is not fully fit. The NAD is retained until vmm-lite prune is run. ' +
        `Its workloads cannot be listed (forbidden), so it counts as in use. ${REMEDIATIONS.EpgDeleted}`,
    );
  });

  it('reproduces a message from the status exactly, with any remediation', () => {
    for (const message of [`No domain. ${REMEDIATIONS.DomainMissing}`, 'No domain. Add one.', 'No domain.'])
      assert.equal(formatFindingMessage({ reason: 'DomainMissing', storedIn: 'status', message }), message);
  });

  it("keeps another tenant's EPG out of a fenced NAD's event", () => {
    const newOwner = { kind: 'binding', claimant: 'uni/tn-Other/ap-a/epg-b', aaep: 'Rack1' };
    const finding = { reason: 'VlanReassigned', variant: 'fenced', vlan: 101, epg: EPG, newOwner, consumers: [] };
    assert.match(formatFindingMessage(finding), /Other\/a\/b/);
    assert.doesNotMatch(formatEventMessage(finding), /Other/);
  });

  it("assigns the remediation to the reason's team, and lists none if an earlier check explains the finding", () => {
    const finding = { reason: 'EndpointNotLearnt', mac: '02:00:00:00:00:01' };
    assert.deepEqual(
      listRemediations(formatFinding(finding)).map(({ team }) => team),
      ['owner'],
    );
    assert.deepEqual(listRemediations(formatFinding({ ...finding, failedCheck: 'node' })), []);
  });

  it('merges the findings of one reason', () => {
    const findings = ['A', 'B'].map((aaep) => ({ reason: 'AaepNotFound', aaep }));
    assert.deepEqual(formatFindingsByReason([findings[0], { reason: 'CRDeleted' }, findings[1]]), [
      { reason: 'AaepNotFound', detail: 'AAEP A is not visible in APIC. AAEP B is not visible in APIC.' },
      { reason: 'CRDeleted', detail: 'The AaepMonitor was deleted.' },
    ]);
  });
});
