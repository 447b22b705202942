import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { CLUSTER_KINDS } from '../../src/catalog/catalog.ts';
import type { ClusterKind } from '../../src/catalog/entry.ts';
import { NODE, NODE_STATE } from '../../src/catalog/nodes.ts';
import { ATTACH_FAILURE } from '../../src/catalog/workloads.ts';

const getApiGroup = ({ api }: ClusterKind) => (api === '/api/v1' ? '' : api.split('/')[2]);

/** Returns the reads of `kinds` that the roles in manifests/`file` do not allow. */
function listMissingPermissions(file: string, kinds: readonly ClusterKind[]) {
  const roles = parseAllDocuments(readFileSync(new URL(`../../manifests/${file}`, import.meta.url), 'utf8'));
  const rules = roles
    .map((document) => document.toJS())
    .flatMap(({ metadata, rules = [] }) => rules.map((rule: object) => ({ ...rule, namespace: metadata.namespace })));
  return kinds.flatMap((kind) => {
    // `trace` gets a single node by name.
    const verbs = kind.name ? ['get'] : kind === NODE || kind === NODE_STATE ? ['list', 'get'] : ['list'];
    const isVerbAllowed = (verb: string) =>
      rules.some(
        (rule) =>
          rule.apiGroups.includes(getApiGroup(kind)) &&
          rule.resources.includes(kind.plural) &&
          rule.verbs.includes(verb) &&
          (!rule.resourceNames || rule.resourceNames.includes(kind.name)) &&
          (!rule.namespace || rule.namespace === kind.namespace),
      );
    return verbs.filter((verb) => !isVerbAllowed(verb)).map((verb) => `${verb} ${kind.plural}`);
  });
}

describe('the shipped roles', () => {
  it("let a command in the daemon's pod read every catalog kind except events, which only add the kubelet's message", () => {
    assert.deepEqual(listMissingPermissions('rbac.yaml', CLUSTER_KINDS), [`list ${ATTACH_FAILURE.plural}`]);
  });

  it("let a cluster-reader read the kinds of vmm-lite's API group", () => {
    const ownKinds = CLUSTER_KINDS.filter((kind) => getApiGroup(kind) === 'aci.attachmentmonitor');
    assert.notEqual(ownKinds.length, 0);
    assert.deepEqual(listMissingPermissions('reader-role.yaml', ownKinds), []);
  });
});
