import assert from 'node:assert/strict';
import { render } from 'preact-render-to-string';
import { renderRacks } from '../../src/commands/report/page/racks.ts';
import { configureHostPorts } from '../../src/sandbox/apic/access-policies.ts';
import { buildCabledState } from '../../src/sandbox/kube/cabled-nodes.ts';
import { SiteFixture } from './site-fixture.ts';

describe('the rack diagram', () => {
  it('shows a miscabled node first and with two policy groups, and collapses most healthy nodes', async () => {
    const site = new SiteFixture();
    for (let port = 1; port <= 20; port++) {
      configureHostPorts(site.fabric, { host: `h${port}`, aaep: 'Rack1', leaves: [101, 102], port });
      site.addNode(
        `n${port}`,
        buildCabledState({
          leafPorts: [
            [101, port],
            [102, port === 9 ? 10 : port],
          ],
        }),
      );
    }
    const [expandedHtml = '', collapsedHtml = ''] = render(renderRacks(await site.checkNodes()) as never).split(
      '<details>',
    );
    const [, firstNodeHtml = '', secondNodeHtml = ''] = expandedHtml.split('<li class="rack-node');
    const countOccurrences = (text: string, part: string) => text.split(part).length - 1;
    assert.match(firstNodeHtml, /id="node\/n9".*>h9_vpc<.*>h10_vpc</);
    assert.deepEqual(
      [countOccurrences(firstNodeHtml, 'group crossed'), countOccurrences(firstNodeHtml, 'cable crossed')],
      [2, 2],
    );
    assert.deepEqual(
      [countOccurrences(secondNodeHtml, 'class="group"'), countOccurrences(secondNodeHtml, 'crossed')],
      [1, 0],
    );
    assert.equal(countOccurrences(collapsedHtml, '<svg'), 14);
  });
});
