import { readFileSync } from 'node:fs';
import type { SimulatedFabric } from '../../src/sandbox/apic/fabric.ts';
import { applyPost } from '../../src/sandbox/apic/post.ts';

/** The export is not part of the project, so only `*.inputs.ts` tests may use it. */
const EXPORT_FILE = new URL('../../../shared/inputs/apic/fabric-export.json', import.meta.url);

/** Posts the configuration of a real fabric, with 340 EPGs and 15 AAEPs. */
export const loadRealExport = (fabric: SimulatedFabric) =>
  applyPost(fabric, 'uni', JSON.parse(readFileSync(EXPORT_FILE, 'utf8')));
