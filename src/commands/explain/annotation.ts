import { type CheckOutput, buildFailOutput } from '../../checks/check.ts';
import type { NearMiss } from '../../model/observation/fabric.ts';

/** Explains why `epg` lacks the annotation `key`, with one output for each entry in `nearMisses`. */
export function explainMissingAnnotation(epg: string, key: string, nearMisses: readonly NearMiss[]): CheckOutput[] {
  const addRemediation = `On the EPG itself, add an annotation with the key ${key} and the namespace as its value.`;
  const renameRemediation = `Add the annotation again with the key ${key}`;
  const buildFailure = (detail: string, remedy = addRemediation): CheckOutput =>
    buildFailOutput('annotation', `The EPG has no annotation ${key}. ${detail}`.trim(), remedy);
  const failures = nearMisses.flatMap(({ kind, on, key: actualKey }) => {
    if (on !== epg)
      return kind === 'annotation'
        ? buildFailure(`It is on ${describeLocation(on, epg)}, where it has no effect.`)
        : [];
    if (kind === 'property')
      return buildFailure('Its property "annotation" contains that key, but a property is not an annotation.');
    if (kind !== 'annotation') return buildFailure(`It has a ${kind} ${actualKey}, which is not an annotation.`);
    if (actualKey.toLowerCase() === key.toLowerCase())
      return buildFailure(`It has ${actualKey}, but keys are case-sensitive.`, `${renameRemediation}.`);
    const identifier = /^(.+)-namespace$/.exec(actualKey)?.[1];
    if (identifier === undefined)
      return buildFailure(`It has ${actualKey}, which is spelled differently.`, `${renameRemediation}.`);
    const exception = `unless the EPG is meant for another cluster or cno_identifier should be ${identifier}`;
    return buildFailure(
      `It has ${actualKey}, which is for the identifier ${identifier}.`,
      `${renameRemediation}, ${exception}.`,
    );
  });
  // If the user's role cannot read annotations, APIC omits them without an error.
  const visibilityHint =
    'If the annotation exists, give the APIC user a role that may read annotations, such as read-all.';
  return failures.length > 0 ? failures : [buildFailure('', `${addRemediation} ${visibilityHint}`)];
}

function describeLocation(dn: string, epg: string): string {
  if (dn.startsWith(`${epg}/`)) return `the EPG's child ${dn.slice(epg.length + 1)}`;
  return dn.includes('/ap-') ? 'the application profile' : 'the tenant';
}
