// ESLint rules for imports between directories. The published rules detect only cycles between files.
// no-cycles: the imports among the files and subdirectories of a directory must not form a cycle.
// commands-apart: a command's directory must not import another command's.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import ts from 'typescript';

/** Returns the children of the nearest common ancestor: for `a/b/c.ts` and `a/d.ts`, `a/b` and `a/d.ts`. */
function findSiblingAncestors(from, to) {
  const [a, b] = [from.split(sep), to.split(sep)];
  const depth = a.findIndex((name, index) => name !== b[index]) + 1;
  return [a, b].map((names) => names.slice(0, depth).join(sep));
}

const resolveImport = (file, specifier) => (specifier.startsWith('.') ? join(dirname(file), specifier) : undefined);

/** Maps each file and directory under `root` to the siblings that it imports. */
function readImportGraph(root) {
  const graph = new Map();
  for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
    const { importedFiles } = ts.preProcessFile(readFileSync(join(root, file), 'utf8'));
    for (const target of importedFiles.flatMap(({ fileName }) => resolveImport(file, fileName) ?? [])) {
      const [from, to] = findSiblingAncestors(file, target);
      graph.getOrInsertComputed(from, () => new Set()).add(to);
    }
  }
  return graph;
}

/** Returns the shortest import chain between the siblings `from` and `to`. */
function findImportChain(graph, from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [node, chain] of chains)
    for (const next of graph.get(node) ?? []) if (!chains.has(next)) chains.set(next, [...chain, next]);
  return chains.get(to);
}

/** Creates a rule that reports the message that `findViolation` returns for the two siblings an import connects. */
const createRule = (root, findViolation) => ({
  meta: { type: 'problem', schema: [] },
  create(context) {
    const file = relative(root, context.filename);
    const checkImport = ({ source }) => {
      const target = typeof source?.value === 'string' && resolveImport(file, source.value);
      const message = target && findViolation(...findSiblingAncestors(file, target));
      if (message) context.report({ node: source, message });
    };
    return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': checkImport };
  },
});

/** Creates the rules for `root`. The import graph is read once, so an editor must restart to refresh it. */
export function createImportRules(root) {
  let graph;
  const isCommand = (path) => dirname(path) === 'commands' && !path.endsWith('.ts');
  return {
    'no-cycles': createRule(root, (from, to) => {
      const returnChain = findImportChain((graph ??= readImportGraph(root)), to, from);
      return returnChain && `This import creates a cycle: ${[from, ...returnChain].join(' -> ')}.`;
    }),
    'commands-apart': createRule(
      root,
      (from, to) => isCommand(from) && isCommand(to) && `${from} may not import ${to}.`,
    ),
  };
}
