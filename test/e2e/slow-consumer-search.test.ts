import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { POD_LIST } from '../support/gateway.ts';
import { AAEP, DB, computeNadName, WEB } from '../support/nads.ts';
import { waitForSubscriptions } from '../support/daemon-helpers.ts';
import { scenario } from '../support/scenario.ts';
import { NO_POLL, type E2eFixture } from '../support/e2e-fixture.ts';

/** A consumer that is more than 2 s old must block the deletion of its NAD. */
const MIN_CONSUMER_AGE_MS = 2200;
/** Much shorter than any timeout after which the daemon aborts a hanging request. */
const SHORT_TIMEOUT = { seconds: 10 };
const UNUSED = 'Prod/shop/spare';

async function startWithBlockedSearch(fixture: E2eFixture, vlans) {
  await fixture.startWithEpgs(vlans, { daemon: { poll_schedule: NO_POLL } });
  await waitForSubscriptions(fixture.apic);
  await fixture.waitForIdle();
  return fixture.gateway.blockResponses(POD_LIST);
}

describe('a slow consumer search', () => {
  scenario('deletes no NAD that regained its binding, or gained a pod or a VM, during the search', async (fixture) => {
    const [podEpg, vmEpg] = ['Prod/shop/pod', 'Prod/shop/vm'];
    const search = await startWithBlockedSearch(fixture, { [WEB]: 101, [podEpg]: 102, [vmEpg]: 103, [UNUSED]: 104 });
    for (const epg of [WEB, podEpg, vmEpg, UNUSED]) fixture.fabric.detach(AAEP, epg);
    await search.waitForRequests();
    await fixture.createLauncherPod('virt-launcher-new', podEpg);
    await fixture.cluster.createVm(fixture.ns, 'new', computeNadName(vmEpg));
    await sleep(MIN_CONSUMER_AGE_MS);
    fixture.fabric.attach(AAEP, WEB, 101);
    // Change events arrive in order, so after the probe the daemon has received the binding's event.
    await fixture.publishProbeEpg(SHORT_TIMEOUT);
    search.release();
    await fixture.waitForDeletion(UNUSED);
    await fixture.waitForIdle();
    for (const epg of [WEB, podEpg, vmEpg]) fixture.assertNeverDeleted(epg);
    await fixture.waitForInSync(WEB);
  });

  scenario('blocks no creation and no VLAN update, and writes no superseded VLAN', async (fixture) => {
    const search = await startWithBlockedSearch(fixture, { [WEB]: 101, [DB]: 102 });
    await fixture.createLauncherPod('virt-launcher-web', WEB);
    fixture.fabric.detach(AAEP, DB);
    await search.waitForRequests();
    await fixture.publishProbeEpg(SHORT_TIMEOUT);
    fixture.fabric.attach(AAEP, WEB, 201);
    await fixture.waitForVlan(WEB, 201, SHORT_TIMEOUT);
    fixture.fabric.attach(AAEP, WEB, 301);
    await fixture.waitForVlan(WEB, 301, SHORT_TIMEOUT);
    fixture.assertNeverDeleted(DB);
    search.release();
    await fixture.waitForDeletion(DB);
    await fixture.waitForProblem(WEB, 'WorkloadsOnOldVlan');
    assert.deepEqual(fixture.getVlanHistory(WEB), [101, 201, 301]);
  });

  scenario('resumes at the page that got a 429', async (fixture) => {
    await startWithBlockedSearch(fixture, { [WEB]: 101, [DB]: 102 }).then((search) => search.release());
    for (const name of ['a', 'b', 'c', 'd']) await fixture.cluster.createPod(fixture.ns, name, {});
    await fixture.createLauncherPod('virt-launcher-last', WEB);
    fixture.gateway.pageSize = 2;
    fixture.gateway.requests.length = 0;
    fixture.gateway.failNext(/\/pods\?.*continue=/, 429);
    for (const epg of [WEB, DB]) fixture.fabric.detach(AAEP, epg);
    await fixture.waitForDeletion(DB);
    const [, rejectedRequest, nextRequest] = fixture.gateway.requests.filter((line) => POD_LIST.test(line));
    assert.match(rejectedRequest, /continue=/);
    assert.equal(nextRequest, rejectedRequest);
    fixture.assertNeverDeleted(WEB);
  });
});
