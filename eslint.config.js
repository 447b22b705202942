import { join } from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { createImportRules } from './scripts/import-rules.js';

/** The directories of src/ that each layer may import (docs/architecture.md). `commands` and `cli` may import all. */
const LAYERS = {
  model: [],
  runtime: [],
  catalog: ['model'],
  checks: ['model'],
  plan: ['model', 'checks'],
  config: ['model', 'runtime'],
  apic: ['model', 'runtime', 'catalog'],
  cluster: ['model', 'runtime', 'catalog'],
  sandbox: ['model', 'runtime'],
  reconcile: ['model', 'runtime', 'plan'],
  observe: ['model', 'runtime', 'catalog', 'checks', 'apic', 'cluster', 'plan', 'reconcile'],
  daemon: ['model', 'runtime', 'catalog', 'checks', 'plan', 'config', 'apic', 'cluster', 'reconcile', 'observe'],
  install: ['model', 'runtime', 'catalog', 'config', 'apic'],
};
const PURE_LAYERS = ['model', 'catalog', 'checks', 'plan'];

const layerRules = Object.entries(LAYERS).map(([layer, allowed]) => {
  const forbiddenLayers = [...Object.keys(LAYERS), 'commands', 'cli'].filter(
    (other) => other !== layer && !allowed.includes(other),
  );
  const patterns = [
    { regex: `^(\\.\\./)+(${forbiddenLayers.join('|')})/`, message: `${layer} may not import this layer.` },
  ];
  if (PURE_LAYERS.includes(layer))
    patterns.push(
      {
        regex: '^(?!\\.|(node:crypto|node:util|zod|zod/mini|ipaddr\\.js|@kubernetes/client-node)$)',
        message: `${layer} does no I/O.`,
      },
      {
        regex: '^@kubernetes/client-node$',
        allowTypeImports: true,
        message: `${layer} may import only types from this package.`,
      },
    );
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] },
  },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { directories: { rules: createImportRules(join(import.meta.dirname, 'src')) } },
    rules: {
      complexity: ['error', 20],
      'max-depth': ['error', 4],
      'max-params': ['error', 5],
      'directories/no-cycles': 'error',
      'directories/commands-apart': 'error',
      'no-restricted-syntax': [
        'error',
        {
          selector: "ImportDeclaration[source.value=/^zod/] > ImportSpecifier[imported.name='z']",
          message: 'Write `import * as z`; otherwise the daemon loads all of zod at every start.',
        },
      ],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  layerRules,
);
