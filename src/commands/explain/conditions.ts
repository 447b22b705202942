import {
  type CheckOutput,
  buildFailOutput,
  buildFindingOutput,
  buildPassOutput,
  buildSkipOutput,
} from '../../checks/check.ts';
import { formatValue } from '../../cli/differences.ts';
import { evaluateAllowRules } from '../../model/allow.ts';
import type { Binding } from '../../model/fabric.ts';
import { formatFinding } from '../../model/findings/format.ts';
import { isSameValue } from '../../model/json.ts';
import { formatList } from '../../model/list.ts';
import { getMonitoredAaeps } from '../../model/monitor.ts';
import { parseNamespaceList } from '../../model/namespace.ts';
import { resolveEpgOptions } from '../../model/option-rules.ts';
import { withBridgeDefaults } from '../../model/options.ts';
import { REMEDIATIONS } from '../../model/reason.ts';
import { findDeviations } from '../../plan/kinds/deviations.ts';
import type { BindingResult, NamespaceResult, PlanInput } from '../../plan/types.ts';
import type { DryRun } from '../../observe/dry-run.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import { isInScope, type ExplainScope } from './scope.ts';

export function checkNamespaces({ namespaces }: PlanInput, annotation: string, onlyNamespace?: string): CheckOutput[] {
  const { valid, invalid } = parseNamespaceList(annotation);
  const checkNamespace = (name: string): CheckOutput => {
    const phase = namespaces.get(name)?.phase;
    if (phase === 'active') return buildPassOutput('namespace', `Namespace ${name} exists.`);
    const { reason, detail } = formatFinding({ reason: 'NamespaceMissing', namespace: name, phase });
    return buildFindingOutput('namespace', {
      reason,
      detail: detail + (phase ? '' : formatSuggestion(name, namespaces.keys())),
    });
  };
  if (onlyNamespace !== undefined && valid.includes(onlyNamespace)) return [checkNamespace(onlyNamespace)];
  const invalidOutputs = invalid.map((item) =>
    buildFindingOutput('namespace', formatFinding({ reason: 'InvalidNamespace', item })),
  );
  if (onlyNamespace === undefined) return [...valid.map(checkNamespace), ...invalidOutputs];
  return [
    buildFailOutput(
      'namespace',
      `The annotation does not list ${onlyNamespace}.`,
      `Add ${onlyNamespace} to the annotation.`,
    ),
    ...invalidOutputs,
  ];
}

/** Checks each namespace in `annotation`, or only `onlyNamespace`, against the monitor's `allow` rules. */
export function checkAllow(
  { monitor, namespaces }: PlanInput,
  epg: string,
  annotation: string,
  onlyNamespace?: string,
): CheckOutput[] {
  if (monitor.kind === 'absent') return [];
  if (!monitor.allow)
    return [
      buildPassOutput('allow', 'The monitor has no allow rules, so every EPG may be published to every namespace.'),
    ];
  const names = parseNamespaceList(annotation).valid.filter((name) => name === (onlyNamespace ?? name));
  return names.map((name) => {
    const allowance = evaluateAllowRules(monitor, epg, name, namespaces.get(name)?.labels);
    if (allowance.allowed)
      return buildPassOutput('allow', `The monitor's ${allowance.rule} allows the EPG in ${name}.`);
    if (allowance.isUnreadable) {
      const detail = `The monitor's allow rules are invalid, so no new NAD is allowed: ${formatList(monitor.validationErrors, '; ')}.`;
      return buildFindingOutput('allow', { reason: 'InvalidMonitor', detail });
    }
    const rulesDetail =
      allowance.rules.length > 0
        ? `Rules that match the EPG, but not that namespace: ${formatList(allowance.rules)}.`
        : 'No rule matches the EPG.';
    return buildFindingOutput('allow', {
      reason: 'NamespaceNotAllowed',
      detail: `The monitor does not allow the EPG in ${name}. ${rulesDetail}`,
    });
  });
}

/** `bindings` are the EPG's bindings on any AAEP, or on `onlyAaep`. `bindingResults` cover only monitored AAEPs. */
export function checkAttachment(
  { input, plan }: DryRun,
  bindings: readonly Binding[],
  bindingResults: readonly BindingResult[],
  onlyAaep?: string,
): CheckOutput {
  if (bindingResults.length > 0) {
    const aaeps = formatList(bindingResults.map(({ candidate }) => candidate.binding.aaep));
    return buildPassOutput('AAEP', `The EPG is attached to ${aaeps}, which the monitor lists.`);
  }
  const attachedAaeps = [...new Set(bindings.map(({ aaep }) => aaep))].sort();
  const monitored = getMonitoredAaeps(input.monitor);
  const attachmentDetail =
    attachedAaeps.length > 0
      ? `is attached to ${formatList(attachedAaeps)}`
      : `is not attached to ${onlyAaep ?? 'any AAEP'}`;
  if (input.monitor.kind === 'absent') {
    return buildFindingOutput('AAEP', {
      reason: 'MonitorMissing',
      detail: `The EPG ${attachmentDetail}, but there is no AaepMonitor.`,
    });
  }
  const missingAaepDetails = plan.missingAaeps.map(
    (aaep) => ` AAEP ${aaep} is not visible in APIC.${formatSuggestion(aaep, attachedAaeps)}`,
  );
  const detail = `The EPG ${attachmentDetail}, and the monitor lists ${formatList(monitored) || 'none'}.${missingAaepDetails.join('')}`;
  const attachRemediation = 'Attach the EPG to a monitored AAEP, with a VLAN';
  const remedy =
    attachedAaeps.length > 0
      ? `${attachRemediation}, or add its AAEP to the monitor's spec.aaeps.`
      : `${attachRemediation}.`;
  return buildFailOutput(
    'AAEP',
    detail,
    missingAaepDetails.length > 0 ? `${REMEDIATIONS.AaepNotFound} ${remedy}` : remedy,
  );
}

/** Reports the planner's evaluation of one binding. */
export function checkBindingConditions(
  { rules }: PlanInput,
  { candidate, vlanOwner, namespaceResults }: BindingResult,
): CheckOutput[] {
  const { binding, vlan } = candidate;
  if (vlan === undefined || vlan === rules.kubeapiVlan) {
    const { reason, detail } = formatFinding(
      vlan === undefined
        ? { reason: 'InvalidVlan', encap: binding.encap }
        : { reason: 'AaepEpgAttachedWithVlanInUse', vlan },
    );
    return [
      buildFindingOutput('VLAN', { reason, detail: `On ${binding.aaep}: ${detail}` }),
      buildSkipOutput('first EPG', 'The binding has no usable VLAN.'),
    ];
  }
  return [
    buildPassOutput('VLAN', `The EPG has VLAN ${vlan} on ${binding.aaep}.`),
    vlanOwner && vlanOwner !== binding
      ? buildFindingOutput(
          'first EPG',
          formatFinding({ reason: 'AaepEpgAttachedWithOverlappingVlan', vlan, vlanOwner }),
        )
      : buildPassOutput('first EPG', `No other EPG has precedence on VLAN ${vlan}.`),
    ...namespaceResults.flatMap((placement) => checkName(placement, binding.aaep)),
  ];
}

/** `name` is set only if all other conditions are met. */
function checkName({ namespace, name, blocker, servingAaep }: NamespaceResult, aaep: string): CheckOutput[] {
  if (name === undefined) return [];
  if (blocker?.reason === 'NameTaken') return [buildFindingOutput('name', formatFinding(blocker))];
  if (servingAaep)
    return [buildPassOutput('name', `${namespace}/${name}, which belongs to ${servingAaep}, serves ${aaep} too.`)];
  return [buildPassOutput('name', `No other NAD in ${namespace} has the same name.`)];
}

/** Reports the source of each option. The planner reports unusable options as a separate finding. */
export function checkOptions({ input: { monitor, rules }, plan }: DryRun, scope: ExplainScope): CheckOutput[] {
  const { options, sources, validationErrors } = resolveEpgOptions(
    monitor.kind === 'present' ? monitor : {},
    rules.network,
    scope.epg,
  );
  const optionDetails = Object.keys({ ...options, ...sources }).map((key) => {
    const origin = isSameValue(options[key], withBridgeDefaults({})[key]) ? 'the default' : 'the configuration';
    return `${key} is ${formatValue(options[key])} (${sources[key] ? `the monitor's ${sources[key]}` : origin})`;
  });
  const configuredOutput = buildPassOutput('options', `${optionDetails.join(', ') || 'None is set'}.`);
  if (validationErrors.length > 0)
    return [{ ...configuredOutput, result: 'warn', remedy: `Fix these options: ${validationErrors.join('; ')}.` }];
  const overrideOutputs = plan.nads.flatMap(({ nad, state }) => {
    if (state !== 'desired' || !isInScope(scope, { ...nad.owner, namespace: nad.namespace })) return [];
    const overrides = findDeviations(nad, rules.network, options).map(
      ({ key, actual }) => `${key} is ${formatValue(actual)}`,
    );
    return overrides.length > 0
      ? buildPassOutput('options', `${nad.key} keeps its own options: ${overrides.join(', ')}.`)
      : [];
  });
  return [configuredOutput, ...overrideOutputs];
}

/** Lists the planner's blocking conditions that `reportedOutputs` does not include, so that each one is reported. */
export function listUnreportedBlockers(
  bindingResults: readonly BindingResult[],
  reportedOutputs: readonly CheckOutput[],
): CheckOutput[] {
  return bindingResults
    .flatMap(({ namespaceResults }) => namespaceResults.flatMap(({ blocker }) => blocker ?? []))
    .filter(({ reason }) => !reportedOutputs.some((check) => check.reason === reason))
    .map((blocker) => ({ ...buildFindingOutput('NAD', formatFinding(blocker)), result: 'fail' }));
}
