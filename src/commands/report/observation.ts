import { DIAGNOSIS_PARTS } from '../../checks/diagnosis.ts';
import { RACK_PARTS } from '../../checks/racks/racks.ts';
import type { Read } from '../../model/read.ts';
import type { VlanUse } from '../../model/vlan-use.ts';
import { observeParts, type ObservedParts } from '../../observe/observe.ts';
import { readVlanUses } from '../../observe/onboard/vlan-uses.ts';
import { tryRead, type ObservationSource } from '../../observe/source.ts';

const REPORT_PARTS = [
  ...new Set([...DIAGNOSIS_PARTS, ...RACK_PARTS]),
  'daemon',
  'dryRun',
  'apicVersion',
  'kubernetesVersion',
] as const;

/** The input of the report. If the read of any part fails, the other parts are still rendered. */
export type ReportObservation = ObservedParts<(typeof REPORT_PARTS)[number]> & { vlanUses: Read<{ uses: VlanUse[] }> };

export async function readReportObservation(source: ObservationSource): Promise<ReportObservation> {
  const [observation, vlanUses] = await Promise.all([
    observeParts(source, REPORT_PARTS),
    tryRead(source.getFabric().then(readVlanUses)),
  ]);
  return { ...observation, vlanUses };
}
