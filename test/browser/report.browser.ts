import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { waitUntil } from '../../src/sandbox/wait.ts';
import { getApicReads, loadDemoSnapshot, failReads, getStoredObjects } from '../fixtures/snapshots.ts';
import {
  addPod,
  dropFromApic,
  failClusterReads,
  findObjectByName,
  NADS,
  renderSnapshotPage,
  loadSnapshotWithVlanUses,
} from '../commands/report-fixtures.ts';
import { launchChromium } from './chromium.ts';

describe('the report in Chromium', () => {
  let browser: Browser;
  let directory: string;
  /** Console messages, page errors, dialogs and network requests. Must be empty after every test. */
  let unexpectedEvents: string[];

  before(async function () {
    this.timeout(600_000);
    directory = mkdtempSync(join(tmpdir(), 'report-'));
    browser = await launchChromium();
  });
  after(async () => {
    await browser?.close();
    rmSync(directory, { recursive: true });
  });
  beforeEach(() => (unexpectedEvents = []));
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    assert.deepEqual(unexpectedEvents, []);
  });

  async function openPage(url: string, options?: BrowserContextOptions) {
    const page = await browser.newPage({ offline: true, ...options });
    page.on('console', (message) => unexpectedEvents.push(message.text()));
    page.on('pageerror', (error) => unexpectedEvents.push(error.message));
    page.on('dialog', (dialog) => (unexpectedEvents.push('a dialog'), dialog.dismiss()));
    page.on('request', (request) => request.isNavigationRequest() || unexpectedEvents.push(request.url()));
    await page.goto(url);
    return page;
  }

  async function openReport(snapshot?, options?: BrowserContextOptions) {
    const file = join(directory, 'report.html');
    writeFileSync(file, await renderSnapshotPage(snapshot ?? (await loadDemoSnapshot())));
    return openPage(pathToFileURL(file).href, options);
  }

  const listVisibleEpgs = (page: Page) => page.locator('.epg:visible .name b').allTextContents();
  const listFailingHops = (page: Page, path = '.chosen') => page.locator(`${path} .hop.fail b`).allTextContents();
  const listSelectedWorkloads = (page: Page) => page.locator('.chosen td:first-child > a').allTextContents();
  const listProblemSubjects = (page: Page) => page.locator('.issue:visible .cases a:visible').allTextContents();
  const getVlanText = (page: Page) => page.locator('.aaep p').first().innerText();
  const getSummaryTitle = (page: Page) => page.locator('.verdict h2').textContent();

  it('finds by name, VLAN, leaf, subnet, MAC or IP address', async () => {
    const snapshot = await loadDemoSnapshot();
    const [nic] = findObjectByName(snapshot, 'virtualmachineinstances', 'orders-db').status.interfaces;
    Object.assign(nic, { mac: '02:5a:c3:01:00:01', ipAddresses: ['10.1.0.7', '2001:db8:0:0:0:0:0:7'] });
    const endpoints = getApicReads(snapshot).find(({ classes }) => classes.includes('fvCEp'));
    const moveToOtherLeaf = (mo) => JSON.stringify(mo).replaceAll('protpaths-101-102', 'paths-1010');
    endpoints.objects = endpoints.objects.map((mo) =>
      /epg-(web|cache)/.test(mo.attributes.dn) ? mo : JSON.parse(moveToOtherLeaf(mo)),
    );
    const page = await openReport(snapshot);
    const searches = {
      'leaf 101': ['Prod/shop/cache', 'Prod/shop/web'],
      Leaf102: ['Prod/shop/cache', 'Prod/shop/web'],
      'leaf 10': [],
      '025a.c301': ['Prod/shop/db'],
      '02-5A-C3-01': ['Prod/shop/db'],
      '10.1.0.0/24': ['Prod/shop/db'],
      '10.140.0.0/24': ['Finance/billing/ledger'],
      '10.250.0.0/15': ['common/services/backup', 'common/services/dns'],
      '2001:DB8::7': ['Prod/shop/db'],
      '2001:db8::/64': ['Prod/shop/db'],
      '2001:db9::/64': [],
      DomainMissing: ['Finance/billing/ledger'],
      LEDGER: ['Finance/billing/ledger'],
      'Prod|shop|db': ['Prod/shop/db'],
      'orders-db': ['Prod/shop/db'],
      'lab-storage': ['Research/lab/storage'],
      'worker-4': ['Research/lab/compute'],
      'shop worker-1': ['Prod/shop/app', 'Prod/shop/cache', 'Prod/shop/web'],
      '101': ['Prod/shop/web'],
      'vlan 211': ['Research/lab/sandbox', 'Research/lab/storage'],
      '02:5A:C3:00:00:1C': ['Research/lab/compute'],
      '025a.c300.001c': ['Research/lab/compute'],
      '192.168.7.20': ['Prod/shop/app'],
      '10.145.0.99': ['Finance/payroll/app'],
      '(*[': [],
    };
    for (const [text, expected] of Object.entries(searches)) {
      await page.locator('input').fill(text);
      assert.deepEqual((await listVisibleEpgs(page)).sort(), expected, text);
    }
    assert.equal(await page.locator('output').textContent(), 'Nothing matches.');
    await page.locator('input').fill('10.210.0.32');
    assert.deepEqual(await page.locator('.interfaces td:first-child > a:visible').allTextContents(), ['lab/solver-2']);
    assert.deepEqual(await listFailingHops(page), ['Nodes']);
  });

  it('filters by tenant, namespace and state, and stores the filters in the URL', async () => {
    const page = await openReport();
    await page.getByLabel('Tenant').selectOption('Finance');
    assert.equal((await listVisibleEpgs(page)).length, 3);
    await page.getByLabel('Namespace').selectOption('billing');
    assert.equal((await listVisibleEpgs(page)).length, 2);
    await page.getByLabel('State').selectOption('OK');
    assert.deepEqual(await listVisibleEpgs(page), ['Finance/billing/reports']);
    assert.deepEqual(await listVisibleEpgs(await openPage(page.url())), ['Finance/billing/reports']);
  });

  it('applies the filters to the problems, including collapsed cases', async () => {
    const page = await openReport(Object.assign(await loadDemoSnapshot(), { takenInFormat: 2 }));
    assert.deepEqual((await listProblemSubjects(page)).length, 5);
    await page.getByLabel('Tenant').selectOption('Research');
    assert.deepEqual(await listProblemSubjects(page), ['lab/solver-2', 'worker-4', 'Research/lab/sandbox']);
    await page.getByLabel('Tenant').selectOption('common');
    assert.deepEqual(await listProblemSubjects(page), ['worker-4'], 'a node serves every tenant');
    await page.getByRole('link', { name: 'worker-4' }).click();
    assert.match(await page.locator('.rack-node:target').innerText(), /^worker-4\s+Failing[^]*VlanNotTrunked/);

    const withoutNodes = Object.assign(await loadDemoSnapshot(), { takenInFormat: 2 });
    getStoredObjects(withoutNodes, 'nodes').length = 0;
    const pageWithoutNodes = await openReport(withoutNodes);
    await pageWithoutNodes.getByLabel('Tenant').selectOption('common');
    assert.match(await pageWithoutNodes.locator('#problems').innerText(), /^Problems by severity\s+No problem matches/);

    const snapshot = await loadDemoSnapshot();
    dropFromApic(snapshot, /\/cep-/);
    const pageWithoutEndpoints = await openReport(snapshot);
    const issue = pageWithoutEndpoints.locator('.issue', { hasText: 'EndpointNotLearnt' });
    assert.deepEqual(
      [await issue.locator('li:visible').count(), await issue.locator('summary').innerText()],
      [3, '10 more'],
    );
    await pageWithoutEndpoints.getByLabel('Tenant').selectOption('common');
    assert.deepEqual(
      (await listProblemSubjects(pageWithoutEndpoints)).map((name) => name.split('/')[0]),
      ['services', 'services'],
    );
    assert.equal(await issue.locator('summary').isVisible(), false);
  });

  it('restores the previous filters on Back, and records typing as one history entry', async () => {
    const page = await openReport();
    const getFiltersAfter = async (navigation: Promise<unknown>, rowCount: number) => {
      await navigation;
      await waitUntil(async () => (await listVisibleEpgs(page)).length === rowCount, `${rowCount} rows`);
      return Promise.all(['input', '[name=tenant]'].map((selector) => page.locator(selector).inputValue()));
    };
    await page.getByLabel('Tenant').selectOption('Finance');
    await page.getByLabel('Tenant').selectOption('Research');
    await page.locator('input').pressSequentially('solver');
    await page.locator('#problems').getByRole('link', { name: 'lab/solver-2' }).click();
    await page.locator('input').fill('');
    assert.deepEqual(await getFiltersAfter(page.goBack(), 1), ['solver', 'Research']);
    assert.deepEqual(await listSelectedWorkloads(page), ['lab/solver-2']);
    await page.goBack();
    assert.deepEqual(await getFiltersAfter(page.goBack(), 3), ['', 'Research']);
    await page.goBack();
    assert.deepEqual(await getFiltersAfter(page.goBack(), 14), ['', '']);
    assert.deepEqual(await getFiltersAfter(page.goForward(), 3), ['', 'Finance']);
  });

  it("shows a failing VM's remediation and team beside the failing hop, also in a large EPG", async () => {
    const snapshot = await loadDemoSnapshot();
    for (const [namespace, epg] of [
      ['lab', 'compute'],
      ['billing', 'ledger'],
    ]) {
      const nad = findObjectByName(snapshot, NADS, epg).metadata.name;
      for (let index = 0; index < 300; index++) addPod(snapshot, namespace, `pod-${index}`, [nad], 'worker-4');
    }
    for (const viewport of [
      { width: 1200, height: 700 },
      { width: 380, height: 800 },
    ]) {
      const page = await openReport(snapshot, { viewport });
      for (const [anchor, hop, remediation] of [
        ['vm/lab/solver-2/nic1', 'Nodes', /For the platform team\s+Add the VLAN to the trunk-tags/],
        ['pod/billing/pod-99/net1', 'AAEP and VLAN', /For the network team\s+Add one of the AAEP's/],
      ] as const) {
        await page.evaluate(`location.hash = '${anchor}'`);
        await page.locator(`[id="${anchor}"].chosen`).waitFor();
        const [box, note] = [page.locator('.chosen .hop.fail'), page.locator('.own-path .note.fail')];
        assert.deepEqual(await listFailingHops(page), [hop]);
        assert.match(await note.innerText(), remediation);
        const [above, below] = [await box.boundingBox(), await note.boundingBox()];
        assert.ok(
          above.y > 0 && below.y + below.height < viewport.height,
          'the hop and the remediation are both in the viewport',
        );
        assert.ok(Math.abs(below.y - above.y - above.height) < 20, 'the remediation is adjacent to the hop');
      }
    }
  });

  it('shows the path of the row that was opened last', async () => {
    const page = await openReport();
    await page.locator('#problems').getByRole('link', { name: 'lab/solver-2' }).click();
    await page.locator('tbody', { hasText: 'lab/solver-1' }).getByText('worker-3', { exact: true }).click();
    assert.deepEqual([await listSelectedWorkloads(page), await listFailingHops(page)], [['lab/solver-1'], []]);
    assert.match(page.url(), /#vm\/lab\/solver-1/);
    await page.locator('summary', { hasText: 'Finance/billing/ledger' }).click();
    assert.deepEqual(await listSelectedWorkloads(page), []);
    assert.deepEqual(await listFailingHops(page, '[id="epg/Finance/billing/ledger"][open]'), ['AAEP and VLAN']);
    assert.match(page.url(), /#epg\/Finance\/billing\/ledger$/);
  });

  it('finds a VM whose NAD is missing or unmanaged', async () => {
    const snapshot = await loadDemoSnapshot();
    const nads = getStoredObjects(snapshot, NADS);
    nads.splice(nads.indexOf(findObjectByName(snapshot, NADS, 'shop-db')), 1);
    delete findObjectByName(snapshot, NADS, 'payroll').metadata.annotations['managed-by'];
    const page = await openReport(snapshot);
    await page.locator('input').fill('orders-db');
    assert.deepEqual([await listVisibleEpgs(page), await listFailingHops(page)], [['No known EPG, in shop'], ['NAD']]);
    assert.match(
      await page.locator('.own-path').innerText(),
      /references NAD \S+, which does not exist[^]*For the workload's owner/,
    );
    await page.locator('input').fill('payroll/payroll');
    assert.match(
      await page.locator('.chosen').innerText(),
      /^payroll\/payroll[^]*?Not checked[^]*not managed by vmm-lite/,
    );
  });

  it('shows the pool of an AAEP that has no bindings', async () => {
    const snapshot = await loadSnapshotWithVlanUses();
    dropFromApic(snapshot, /rsfuncToEpg|\/cep-/);
    getStoredObjects(snapshot, NADS).length = 0;
    assert.equal(await getVlanText(await openReport(snapshot)), 'Pool: 100-299. Free: 100-299.');
  });

  it('lists every free VLAN, and none that VMs still run on', async () => {
    const snapshot = await loadSnapshotWithVlanUses();
    dropFromApic(snapshot, /rsfuncToEpg-.*epg-db|\/cep-/);
    const previousVlans = Array.from({ length: 15 }, (_, index) => 261 + 2 * index);
    const vlanChangeAnnotations = {
      'aci-previous-vlan': previousVlans.join(),
      'aci-vlan-changed-at': snapshot.takenAt,
    };
    Object.assign(findObjectByName(snapshot, NADS, 'shop-web').metadata.annotations, vlanChangeAnnotations);
    const freeBetween = previousVlans
      .slice(0, -1)
      .map((vlan) => vlan + 1)
      .join(', ');
    const free = `100, 105-119, 122-139, 142-144, 146-209, 212-249, 252-260, ${freeBetween}, 290-299`;
    assert.equal(await getVlanText(await openReport(snapshot)), `Pool: 100-299. Free: ${free}.`);
  });

  it('links from a problem to its path with a shareable URL, even if a filter hides the row', async () => {
    const page = await openReport();
    await page.getByLabel('Tenant').selectOption('Prod');
    await page.locator('#vlans').getByRole('link', { name: 'Research/lab/sandbox' }).click();
    await page.locator('[id="epg/Research/lab/sandbox"][open]').waitFor();
    await page.locator('#problems').getByRole('link', { name: 'lab/solver-2' }).click();
    await page.locator('.chosen').waitFor();
    assert.deepEqual(await listFailingHops(page), ['Nodes']);

    const sharedPage = await openPage(page.url());
    await sharedPage.locator('.chosen').waitFor();
    const getRowTop = () => sharedPage.locator('.chosen').evaluate((row) => row.getBoundingClientRect().top);
    await waitUntil(
      async () => Math.abs((await getRowTop()) - 80) < 2,
      'the path to be in the viewport, below the filters',
    );
    await sharedPage.getByRole('link', { name: 'lab/solver-1' }).click();
    await sharedPage.locator('.chosen', { hasText: 'lab/solver-1' }).waitFor();
    assert.deepEqual(
      [await listFailingHops(sharedPage), await listFailingHops(sharedPage, '.epg[open]')],
      [[], ['Nodes']],
    );
  });

  it('works by keyboard', async () => {
    const page = await openReport();
    await page.keyboard.press('/');
    await page.keyboard.type('Finance');
    assert.equal(await page.locator('.epg[open]').count(), 3);
    for (let tabs = 0; tabs < 20 && !(await page.locator('.epg > summary:focus').count()); tabs++)
      await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    assert.equal(await page.locator('.epg[open]').count(), 2);
  });

  it('is readable with JavaScript disabled', async () => {
    const page = await openReport(undefined, { javaScriptEnabled: false });
    assert.equal(await page.locator('input').isVisible(), false);
    await page.locator('summary', { hasText: 'Prod/shop/db' }).click();
    const text = await page.locator('.epg[open]').innerText();
    for (const part of ['103', '10.103.0.1/24', 'shop/prod-shop-db-', 'orders-db', 'worker-3_vpc'])
      assert.ok(text.includes(part), part);
    await page.locator('summary', { hasText: 'Research/lab/compute' }).click();
    assert.match(
      await page.locator('[id="vm/lab/solver-2/nic1"]').innerText(),
      /does not trunk VLAN 210[^]*platform team/,
    );
  });

  it('fits a narrow window, follows the colour scheme, and prints in light colours with the problem rows expanded', async () => {
    const page = await openReport(undefined, { viewport: { width: 340, height: 700 }, colorScheme: 'dark' });
    const getBackgroundColor = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    await page.getByRole('button', { name: 'Open all' }).click();
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 340);
    await page.getByRole('button', { name: 'Close all' }).click();
    assert.equal(await getBackgroundColor(), 'rgb(17, 21, 28)');
    await page.evaluate(
      "addEventListener('beforeprint', () => (window.printed = document.querySelectorAll('.epg[open]').length))",
    );
    await page.pdf();
    assert.deepEqual([await page.evaluate('printed'), await page.locator('.epg[open]').count()], [4, 0]);
    await page.emulateMedia({ media: 'print' });
    assert.equal(await getBackgroundColor(), 'rgb(255, 255, 255)');
  });

  it('escapes markup in names, and blocks injected scripts with its Content-Security-Policy', async () => {
    const xssPayload = `"'></script></title><img src=x onerror=alert(1)>&amp;`;
    const snapshot = await loadDemoSnapshot();
    const [first, second] = getStoredObjects(snapshot, 'network-attachment-definitions');
    first.metadata.annotations['cno-name'] = `${xssPayload}\u202e`;
    Object.assign(second.metadata.annotations, {
      'epg-dn': `javascript:alert(1) ${xssPayload}`,
      'aaep-name': xssPayload,
    });
    for (const { status } of getStoredObjects(snapshot, 'virtualmachineinstances')) status.nodeName = xssPayload;
    const page = await openReport(snapshot);
    assert.equal(await page.locator('img, script:not(body > :last-child), a:not([href^="#"])').count(), 0);
    assert.ok((await page.locator('.nads').allTextContents()).join().includes(`${xssPayload}\\u202e`));
    await page.locator('input').fill('lab/solver-2');
    assert.ok((await page.locator('.chosen .path').innerText()).includes(xssPayload));
    await page.locator('input').fill('');
    await page.locator('#problems').getByRole('link', { name: 'javascript:' }).first().dispatchEvent('click');
    await page.locator('.epg[open] .name', { hasText: 'javascript:' }).waitFor();
    assert.deepEqual(unexpectedEvents, []);

    const cspViolation = page.waitForEvent('console', (message) =>
      /inline script.*Content Security Policy/is.test(message.text()),
    );
    await page.evaluate(
      "document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = 1' }))",
    );
    await cspViolation;
    assert.equal(await page.evaluate('window.ran'), undefined);
    unexpectedEvents = [];
  });

  it('reports no problems for a healthy cluster, and no networks for an empty one', async () => {
    const snapshot = await loadDemoSnapshot();
    const failingNames = /ledger|solver-2|worker-4|catalog|epg-sandbox/;
    for (const read of snapshot.cluster)
      read.objects = read.objects.filter(({ metadata }) => !failingNames.test(JSON.stringify(metadata)));
    dropFromApic(snapshot, failingNames);
    assert.equal(await getSummaryTitle(await openReport(snapshot)), 'Not everything could be checked');
    // Only a snapshot of format 1 lacks the nodes' cabling.
    snapshot.takenInFormat = 2;
    assert.equal(await getSummaryTitle(await openReport(snapshot)), 'No problems found');

    for (const read of snapshot.cluster) if (read.plural !== 'aaepmonitors') read.objects = [];
    dropFromApic(snapshot, /uni\/tn-/);
    getStoredObjects(snapshot, 'aaepmonitors')[0].spec.aaeps = [];
    const page = await openReport(snapshot);
    assert.equal(await getSummaryTitle(page), 'No network is published yet');
    assert.match(await page.locator('#epgs').innerText(), /There is no EPG to show/);
  });

  it('reports no VM or EPG as OK while APIC is unreachable', async () => {
    const message = 'APIC apic1.example.com: no response within 30 s';
    const page = await openReport(failReads(await loadDemoSnapshot(), { fault: 'unreachable', message }));
    assert.match(await page.locator('.issue').first().innerText(), /APIC could not be read\s+APIC apic1.* no response/);
    const states = await page.locator('summary .badge, .interfaces .badge').allTextContents();
    assert.deepEqual([states.length, [...new Set(states)].sort()], [12 + 16, ['Failing', 'Not checked']]);
    await page.locator('input').fill('billing/ledger-1');
    assert.match(
      await page.locator('.chosen').innerText(),
      /^billing\/ledger-1[^]*?Not checked[^]*no response within 30 s/,
    );
  });

  it('shows counts as unknown instead of zero while the cluster is unreadable', async () => {
    const page = await openReport(failClusterReads(await loadDemoSnapshot(), { message: 'ECONNREFUSED' }));
    assert.deepEqual(await page.locator('.counts dd').allTextContents(), Array(4).fill('Unknown'));
    assert.match(await page.locator('.issue').first().innerText(), /cluster could not be read\s+.*ECONNREFUSED/);
    assert.match(await page.locator('#epgs').innerText(), /The EPGs are unknown/);
  });
});
