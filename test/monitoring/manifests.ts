import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { resolveAssetPath } from '../../src/runtime/assets.ts';

export const loadManifest = (name) => parse(readFileSync(resolveAssetPath(`manifests/${name}`), 'utf8'));

export const { groups } = loadManifest('monitoring/alerts.yaml').spec;
export const rules = groups.flatMap((group) => group.rules);
export const panelQueries = loadManifest('monitoring/dashboard.json').panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr),
);
