import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { V1Role } from '@kubernetes/client-node';
import { readManifestObjects } from '../../src/install/base.ts';
import { resolveAssetPath } from '../../src/runtime/assets.ts';

describe('docs/security.md', () => {
  it('gives a reason for each RBAC permission of the daemon', () => {
    const rows = readFileSync(resolveAssetPath('docs/security.md'), 'utf8')
      .split('\n')
      .map((line) => line.split('|'));
    const isExplained = (resource: string, verb: string) =>
      rows.some(([, resources, verbs]) => resources?.includes(`\`${resource}\``) && verbs.includes(verb));
    const permissions = (readManifestObjects('rbac.yaml') as V1Role[])
      .flatMap(({ rules = [] }) => rules)
      .flatMap(({ resources = [], verbs }) => resources.flatMap((resource) => verbs.map((verb) => [resource, verb])));
    assert.ok(permissions.length > 0);
    assert.deepEqual(
      permissions.filter(([resource, verb]) => !isExplained(resource, verb)),
      [],
    );
  });
});
