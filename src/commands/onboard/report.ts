import { NO_PREREQUISITES, type Prerequisites, computePrerequisites } from './prerequisites.ts';
import { type EpgProgress, computeProgress } from './progress.ts';
import { listWaveWarnings } from './warnings.ts';
import type { Wave } from './wave.ts';

/** A wave as `-o json` prints it. */
export interface WaveReport extends Prerequisites {
  aaeps: readonly string[];
  domain: string;
  pool: string;
  epgs: EpgProgress[];
}

export function buildWaveReport(wave: Wave, output: string, isUndo: boolean): WaveReport {
  const { aaeps, domain, pool } = wave.target;
  const prerequisites = isUndo ? NO_PREREQUISITES : computePrerequisites(wave);
  const warnings = [...prerequisites.warnings, ...listWaveWarnings(wave, output, isUndo)];
  return {
    aaeps,
    domain: domain.name,
    pool: pool.name,
    epgs: computeProgress(wave, isUndo),
    ...prerequisites,
    warnings,
  };
}
