import { isFilterSafe } from '../../apic/queries.ts';
import {
  type CheckOutput,
  buildFailOutput,
  buildPassOutput,
  buildSkipOutput,
  toCheckOutput,
} from '../../checks/check.ts';
import { checkAttachments } from '../../checks/fabric.ts';
import { buildNotCheckedResult } from '../../checks/finding.ts';
import { formatEpgLabel, parseEpgDn } from '../../model/dn.ts';
import { isDangling, getNamespaceAnnotationKey } from '../../model/fabric.ts';
import { KEY, MANAGER, type Nad, buildNadKey, buildHashedNadName } from '../../model/nad.ts';
import { REMEDIATIONS } from '../../model/reason.ts';
import { formatSuggestion } from '../../observe/messages.ts';
import type { DryRun } from '../../observe/dry-run.ts';
import { observeParts } from '../../observe/observe.ts';
import { requireValue, type ObservationSource } from '../../observe/source.ts';
import { awaitAllThenThrow } from '../../runtime/async.ts';
import { explainMissingAnnotation } from './annotation.ts';
import {
  checkAllow,
  checkAttachment,
  checkBindingConditions,
  checkNamespaces,
  checkOptions,
  listUnreportedBlockers,
} from './conditions.ts';
import { checkNads } from './outcome.ts';
import { isInScope, type ExplainScope } from './scope.ts';

export type ExplainSubject = { kind: 'epg'; dn: string } | { kind: 'nad'; namespace: string; name: string };

export interface Explanation {
  /** The EPG's DN; undefined if the subject is a NAD without an EPG. */
  epg?: string;
  checks: CheckOutput[];
}

export async function explainSubject(source: ObservationSource, subject: ExplainSubject): Promise<Explanation> {
  const planObservation = await observeParts(source, ['dryRun', 'monitor']);
  const dryRun = requireValue(planObservation.dryRun);
  const scope = subject.kind === 'epg' ? { epg: subject.dn } : resolveNadScope(dryRun, subject.namespace, subject.name);
  if ('check' in scope) return { checks: [scope] };
  const outputPromises = [
    checkConditions(source, dryRun, scope),
    checkNads(source, dryRun, requireValue(planObservation.monitor), scope),
  ];
  const readFailureOutputs = dryRun.readFailures.map((readFailure) =>
    toCheckOutput(buildNotCheckedResult('plan', readFailure)),
  );
  return { epg: scope.epg, checks: [...(await awaitAllThenThrow(outputPromises)).flat(), ...readFailureOutputs] };
}

/** A NAD that does not exist may have the name that a binding would generate. That binding then explains why. */
function resolveNadScope({ input, plan }: DryRun, namespace: string, name: string): ExplainScope | CheckOutput {
  const key = buildNadKey(namespace, name);
  const nad = input.nads.get(key);
  if (nad?.owner) {
    if (parseEpgDn(nad.owner.epg) && isFilterSafe(nad.owner.epg)) return { ...nad.owner, namespace };
    const detail = `The annotation ${KEY.epg} of ${key} is not the DN of an EPG.`;
    return buildFailOutput(
      'NAD',
      detail,
      `Correct it, or remove the annotation ${KEY.managedBy} to keep the NAD as your own.`,
    );
  }
  const binding = (
    plan.bindings.find(({ namespaceResults }) =>
      namespaceResults.some((placement) => placement.namespace === namespace && placement.name === name),
    ) ??
    // A blocked binding has no name yet, but its hashed name can be computed.
    plan.bindings.find(({ candidate: { binding } }) => buildHashedNadName(binding.epg, binding.aaep) === name)
  )?.candidate.binding;
  if (binding) return { epg: binding.epg, aaep: binding.aaep, namespace };
  if (nad)
    return buildFailOutput(
      'NAD',
      `${key} is not managed: ${describeUnmanagedCause(nad)}. vmm-lite never changes or deletes it.`,
    );
  const detail = `There is no NAD ${key}, and no monitored binding would generate that name.`;
  return buildFailOutput(
    'NAD',
    detail + formatSuggestion(key, input.nads.keys()),
    'Run vmm-lite explain with its EPG, as tenant/app/epg.',
  );
}

function describeUnmanagedCause({ annotations }: Nad): string {
  if (annotations[KEY.managedBy] !== MANAGER) return `it lacks the annotation ${KEY.managedBy}: ${MANAGER}`;
  const missing = [KEY.aaep, KEY.epg].find((key) => !annotations[key]);
  return missing ? `it lacks the annotation ${missing}` : `it is a copy of ${annotations[KEY.home]}`;
}

async function checkConditions(source: ObservationSource, dryRun: DryRun, scope: ExplainScope): Promise<CheckOutput[]> {
  const { input, plan } = dryRun;
  const [label, key, epgFilter] = [
    formatEpgLabel(scope.epg),
    getNamespaceAnnotationKey(input.rules.identifier),
    { epgs: [scope.epg] },
  ];
  const observation = await observeParts(
    source,
    ['epgs', 'annotations', 'bindings', 'bridgeDomains', 'domains', 'faults'],
    epgFilter,
  );
  const epgBindings = requireValue(observation.bindings).filter(({ epg }) => epg === scope.epg);
  if (!requireValue(observation.epgs).has(scope.epg)) {
    if (epgBindings.some(isDangling))
      return [
        buildFailOutput(
          'EPG',
          `EPG ${label} was deleted, though an AAEP still references it.`,
          'Create and annotate it again.',
        ),
      ];
    const notVisibleDetail = `EPG ${label} is not visible in APIC.`;
    if (epgBindings.length > 0)
      return [
        buildFailOutput(
          'EPG',
          `${notVisibleDetail} It is attached to an AAEP, so the APIC user lacks the privileges to read it.`,
          REMEDIATIONS.EpgNotFound,
        ),
      ];
    const names = requireValue((await observeParts(source, ['allEpgs'])).allEpgs).map(formatEpgLabel);
    return [
      buildFailOutput(
        'EPG',
        notVisibleDetail + formatSuggestion(label, names),
        `Check the name and its case. ${REMEDIATIONS.EpgNotFound}`,
      ),
    ];
  }

  const annotationValue = requireValue(observation.annotations).get(scope.epg)?.namespace;
  const nearMisses =
    annotationValue === undefined
      ? requireValue((await observeParts(source, ['nearMisses'], epgFilter)).nearMisses)
      : [];
  const annotationOutputs =
    annotationValue === undefined
      ? [
          ...explainMissingAnnotation(scope.epg, key, nearMisses),
          buildSkipOutput('namespace', 'The EPG lists no namespace.'),
        ]
      : [
          buildPassOutput('annotation', `${key} is ${JSON.stringify(annotationValue)}.`),
          ...checkNamespaces(input, annotationValue, scope.namespace),
          ...checkAllow(input, scope.epg, annotationValue, scope.namespace),
        ];
  const bindingResults = plan.bindings
    .filter(({ candidate: { binding } }) => isInScope(scope, { ...binding, namespace: scope.namespace }))
    .map((bindingResult) => ({
      ...bindingResult,
      namespaceResults: bindingResult.namespaceResults.filter(
        ({ namespace }) => namespace === (scope.namespace ?? namespace),
      ),
    }));
  const bindings = epgBindings.filter(({ aaep }) => aaep === (scope.aaep ?? aaep));
  const conditions = [
    buildPassOutput('EPG', `EPG ${label} exists in APIC.`),
    ...annotationOutputs,
    checkAttachment(dryRun, bindings, bindingResults, scope.aaep),
    ...bindingResults.flatMap((bindingResult) => checkBindingConditions(input, bindingResult)),
  ];
  const attachments = bindingResults.flatMap(({ candidate: { binding, vlan } }) =>
    vlan === undefined ? [] : { aaep: binding.aaep, epg: binding.epg, vlan },
  );
  // Fabric findings block no NAD, so `explain` reports them as warnings.
  const fabricOutputs = (attachments.length > 0 ? checkAttachments(observation, scope.epg, attachments) : [])
    .map(toCheckOutput)
    .map((output): CheckOutput => (output.result === 'fail' ? { ...output, result: 'warn' } : output));
  const options = bindingResults.length > 0 && annotationValue !== undefined ? checkOptions(dryRun, scope) : [];
  return [...conditions, ...options, ...fabricOutputs, ...listUnreportedBlockers(bindingResults, conditions)];
}
