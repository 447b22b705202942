import { readFileSync } from 'node:fs';
import type { V1PolicyRule, V1ResourceAttributes, V1Role, V1SubjectAccessReview } from '@kubernetes/client-node';
import { parseAllDocuments } from 'yaml';
import type { KubeApi } from '../../cluster/access/api.ts';
import { formatList } from '../../model/list.ts';
import { INSTALL_NAME, INSTALL_NAMESPACE } from '../../model/settings.ts';
import { resolveAssetPath } from '../../runtime/assets.ts';
import { mapBounded } from '../../runtime/async.ts';
import { type CheckOutput, buildFailOutput, buildPassOutput, buildWarnOutput } from '../../checks/check.ts';
import { tryChecks } from './attempt.ts';
import { APPLY_REMEDIATION, findPolicyProblem } from './installation.ts';

const NODE_GUARD_CHECK = 'node guard';
const REVIEW_CONCURRENCY = 6;
const SERVICE_ACCOUNT = {
  user: `system:serviceaccount:${INSTALL_NAMESPACE}:${INSTALL_NAME}`,
  groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${INSTALL_NAMESPACE}`],
};

function expandRule(rule: V1PolicyRule, namespace: string | undefined): V1ResourceAttributes[] {
  const { apiGroups = [], resources = [], resourceNames = [undefined], verbs } = rule;
  return resources.flatMap((path) => {
    const [resource, subresource] = path.split('/');
    return apiGroups.flatMap((group) =>
      resourceNames.flatMap((name) => verbs.map((verb) => ({ namespace, resource, subresource, group, name, verb }))),
    );
  });
}

/** Loads the permissions from the bundled manifests/rbac.yaml, so the check always matches it. */
function loadRequiredPermissions(): V1ResourceAttributes[] {
  const objects = parseAllDocuments(readFileSync(resolveAssetPath('manifests/rbac.yaml'), 'utf8'));
  return objects.flatMap((document) => {
    const { metadata, rules = [] } = document.toJS() as V1Role;
    return rules.flatMap((rule) => expandRule(rule, metadata?.namespace));
  });
}

const isNodePermission = ({ resource }: V1ResourceAttributes): boolean =>
  resource === 'nodes' || resource === 'nodenetworkstates';

const describePermissions = (permissions: V1ResourceAttributes[]): string =>
  formatList(
    permissions.map(({ verb, resource, subresource }) => `${verb} ${resource}${subresource ? `/${subresource}` : ''}`),
  );

async function checkNodeGuard(api: KubeApi): Promise<CheckOutput> {
  const policyProblem = await findPolicyProblem(api, `${INSTALL_NAME}-nodes`);
  if (!policyProblem)
    return buildPassOutput(NODE_GUARD_CHECK, "The service account can change only vmm-lite's own fields of a node.");
  return buildWarnOutput(
    NODE_GUARD_CHECK,
    `${policyProblem}, so the service account may change all of any node's status.`,
    APPLY_REMEDIATION,
  );
}

/** Creating a SubjectAccessReview is read-only: the API server does not persist it. */
export async function checkPermissions(api: KubeApi): Promise<CheckOutput[]> {
  const account = `${INSTALL_NAMESPACE}/${INSTALL_NAME}`;
  if (!(await api.find(`/api/v1/namespaces/${INSTALL_NAMESPACE}/serviceaccounts/${INSTALL_NAME}`))) {
    return [buildFailOutput('rights', `There is no service account ${account}.`, APPLY_REMEDIATION)];
  }
  const permissions = loadRequiredPermissions();
  const reviews = await mapBounded(permissions, REVIEW_CONCURRENCY, (resourceAttributes) =>
    api.send<V1SubjectAccessReview>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
      body: { spec: { ...SERVICE_ACCOUNT, resourceAttributes } },
    }),
  );
  const missingPermissions = permissions.filter((_, index) => !reviews[index]?.status?.allowed);
  const [missingNodePermissions, missingOtherPermissions] = [
    missingPermissions.filter(isNodePermission),
    missingPermissions.filter((permission) => !isNodePermission(permission)),
  ];
  const checks =
    missingPermissions.length === 0
      ? [buildPassOutput('rights', `The service account has all ${permissions.length} required RBAC permissions.`)]
      : [];
  if (missingOtherPermissions.length > 0)
    checks.push(
      buildFailOutput(
        'rights',
        `The service account ${account} lacks the RBAC permission to ${describePermissions(missingOtherPermissions)}.`,
        APPLY_REMEDIATION,
      ),
    );
  if (missingNodePermissions.length > 0) {
    const effect = 'VMs are therefore not restricted to the nodes that have their network.';
    checks.push(
      buildWarnOutput(
        'rights',
        `The service account ${account} lacks the RBAC permission to ${describePermissions(missingNodePermissions)}. ${effect}`,
        APPLY_REMEDIATION,
      ),
    );
  }
  if (missingNodePermissions.some(({ verb }) => verb === 'patch')) return checks;
  return [...checks, ...(await tryChecks([NODE_GUARD_CHECK], () => checkNodeGuard(api)))];
}
