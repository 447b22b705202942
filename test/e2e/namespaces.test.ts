import assert from 'node:assert/strict';
import { AAEP, getAnnotations, parseNadConfig, DB, WEB } from '../support/nads.ts';
import { scenario } from '../support/scenario.ts';

describe('an EPG in several namespaces', () => {
  scenario('has the same NAD in each, which is updated in each, and counts once for its VLAN', async (fixture) => {
    const [billing, later] = [
      { ns: await fixture.createNamespace('billing') },
      { ns: fixture.reserveNamespaceName('later') },
    ];
    fixture.publishEpg(WEB, 101, { ns: ` ${fixture.ns.toUpperCase()},;${billing.ns} ${later.ns}, ${fixture.ns},` });
    fixture.publishEpg(DB, 101);
    await fixture.startWithEpgs({});
    assert.deepEqual(
      parseNadConfig(await fixture.waitForInSync(WEB, billing)),
      parseNadConfig(await fixture.waitForInSync(WEB)),
    );
    assert.equal((await fixture.waitForProblem(WEB, 'NamespaceMissing')).namespace, later.ns);
    await fixture.createNamespace('later');
    await fixture.waitForInSync(WEB, later);

    await fixture.createLauncherPod('virt-launcher-web', WEB, billing);
    fixture.fabric.attach(AAEP, WEB, 201);
    await Promise.all([{}, billing, later].map((nadOptions) => fixture.waitForVlan(WEB, 201, nadOptions)));
    // If the consumer search is slow, every NAD temporarily records its previous VLAN.
    for (const nadOptions of [{}, later])
      await fixture.waitForNad(WEB, nadOptions, (nad) => !getAnnotations(nad)['aci-previous-vlan']);
    assert.equal(getAnnotations(fixture.getNad(WEB, billing))['aci-previous-vlan'], '101');
    await fixture.waitForInSync(DB);
    const added = fixture.mirror.history
      .filter(({ type }) => type !== 'MODIFIED')
      .map(({ key }) => /-(web|db)-/.exec(key)[1]);
    assert.deepEqual(added, ['web', 'web', 'web', 'db']);
  });

  scenario(
    'has each NAD removed independently: immediately if unused, otherwise after its consumer, and not for a typo',
    async (fixture) => {
      const [used, unused] = [
        { ns: await fixture.createNamespace('used') },
        { ns: await fixture.createNamespace('unused') },
      ];
      fixture.publishEpg(WEB, 101, { ns: `${fixture.ns},${used.ns},${unused.ns}` });
      await fixture.startWithEpgs({});
      const { resourceVersion } = (await fixture.waitForInSync(WEB)).metadata;
      await fixture.createLauncherPod('virt-launcher-web', WEB, used);

      fixture.fabric.annotate(WEB, 'cno-namespace', `${fixture.ns},${used.ns},${unused.ns}_`);
      assert.ok(getAnnotations(await fixture.waitForOutOfSync(WEB, 'InvalidNamespace', unused))['aci-stale-since']);
      fixture.fabric.annotate(WEB, 'cno-namespace', fixture.ns);
      await fixture.waitForDeletion(WEB, unused);
      await fixture.waitForOutOfSync(WEB, 'NamespaceAnnotationModified', used);
      await fixture.deletePod('virt-launcher-web', used.ns);
      await fixture.waitForDeletion(WEB, used);
      assert.equal(fixture.getNad(WEB).metadata.resourceVersion, resourceVersion);
    },
  );
});
