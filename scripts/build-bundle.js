// Bundles src/ into dist/chunks/, split wherever an import is dynamic. Each module also gets a file at its own path in
// dist/, which re-exports it from its chunk. Entry points and the modules that package.json names go through
// those files. The rest are not published: they give tests and benchmarks the very modules that the entry points use.
// `--names` keeps the names of all functions, for a profiler, which adds some 5 kB to what a page loads.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { parseArgs } from 'node:util';
import { rolldown } from 'rolldown';
import { minifySync, parseSync, Visitor } from 'rolldown/utils';
import { embedPtx, inlineScripts } from './embed-files.js';
import { lowerAsync } from './lower-async.js';
import { lowerSpread } from './lower-spread.js';
import { skipFacades } from './skip-facades.js';

const SOURCES = resolve('src');
const MANIFEST = JSON.parse(readFileSync('package.json', 'utf8'));
const COMMAND = join(SOURCES, relative('dist', dirname(MANIFEST.bin.sparsolve)), sep);

const { values: flags } = parseArgs({ options: { names: { type: 'boolean', default: false } } });

/** The names of the functions and classes at the top of a program. */
function functionsOf({ body }) {
  const declared = body.flatMap((statement) => statement.declarations ?? [statement]);
  return declared.flatMap((node) => (/Function|Class|Call/.test((node.init ?? node).type) && node.id?.name) || []);
}

/**
 * Shortens a chunk, but for the names of classes, methods and the public functions. Each function has a line, which is
 * the same with `--names`, so that such a build explains a stack trace of the other.
 */
const shorten = (reserved) => ({
  name: 'shorten',
  renderChunk(source, { fileName }) {
    // Compressing moves a function that is used once into its caller, whose arrays its closures then keep alive. A list
    // of them all is a second use, and is left out afterwards.
    const listed = `${source}\nexport default [${functionsOf(parseSync(fileName, source).program)}];`;
    const compress = { target: 'es2022', keepNames: { function: flags.names, class: true } };
    const mangle = { toplevel: true, reserved, keepNames: { function: flags.names, class: true } };
    const { code, errors } = minifySync(fileName, listed, { compress, mangle });
    if (errors.length > 0) throw new Error(`${fileName}: ${errors[0].message}`);
    const starts = new Set([0]);
    const note = ({ body }) => {
      for (const { start } of body) starts.add(start);
    };
    const { program } = parseSync(fileName, code);
    new Visitor({ Program: note, ClassBody: note }).visit(program);
    const list = program.body.find(({ type }) => type === 'ExportDefaultDeclaration');
    const sorted = [...starts].sort((a, b) => a - b);
    return sorted.map((start, k) => (start === list.start ? '' : `${code.slice(start, sorted[k + 1])}\n`)).join('');
  },
});

const isOurs = (id) => id.startsWith(SOURCES + sep);

/** The path of a source in dist/, without its ending. */
const nameOf = (id) => relative(SOURCES, id).replaceAll(sep, '/').slice(0, -'.ts'.length);

/** Code in a chunk finds the other files of dist/ from where its own module would be. */
const relativePaths = {
  name: 'relative-paths',
  // A module that has only a declaration, such as a WebAssembly binary, is written by another step of the build.
  resolveId(path, importer) {
    if (!importer || !isOurs(importer) || !path.startsWith('.')) return null;
    const file = resolve(dirname(importer), path);
    const isDeclared = existsSync(file.replace(/\.(c?)js$/, '.d.$1ts'));
    return isDeclared ? { id: `../${relative(SOURCES, file).replaceAll(sep, '/')}`, external: 'absolute' } : null;
  },
  transform: (code, id) =>
    isOurs(id) ? code.replaceAll(', import.meta.url)', `, new URL('../${nameOf(id)}.js', import.meta.url))`) : null,
};

/** Libraries that are not dependencies go into the chunks, since no import map reaches a worker. */
function bundleFrom(entries, { plugins = [], ...options }) {
  return rolldown({
    input: Object.fromEntries(entries.map((id) => [nameOf(id), id])),
    external: [/^node:/, ...Object.keys({ ...MANIFEST.dependencies, ...MANIFEST.peerDependencies })],
    platform: 'browser',
    transform: { target: 'es2022' },
    plugins: [inlineScripts, relativePaths, lowerAsync(SOURCES), ...plugins],
    ...options,
  });
}

/** The licence of each library in a chunk. */
function licencesOf({ moduleIds }) {
  const folders = moduleIds.flatMap((id) => /^.*node_modules.(@[^/\\]+.)?[^/\\]+/.exec(id)?.[0] ?? []);
  const notices = [...new Set(folders)].map((folder) => {
    const { name } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return `/*! This file contains ${name}.\n\n${readFileSync(join(folder, 'LICENSE'), 'utf8')}*/`;
  });
  return notices.join('\n');
}

/**
 * All modules, those that are loaded by their path, and the roots. A root is where a program starts: a module that
 * package.json exports, or code that nothing imports, such as a command.
 */
async function readModules() {
  const { files } = JSON.parse(execSync('npx --no -- tsc --showConfig', { encoding: 'utf8' }));
  const listed = files.filter((file) => !/\.d\.c?ts$/.test(file)).map((file) => resolve(file));
  const [imported, lazy] = [new Set(), new Set()];
  const graph = new Map();
  const moduleParsed = ({ id: importer, importedIds, dynamicallyImportedIds }) => {
    graph.set(importer, importedIds);
    for (const id of importedIds) imported.add(id);
    for (const id of dynamicallyImportedIds) lazy.add(id);
  };
  const { output } = await (await bundleFrom(listed, { plugins: [{ name: 'imports', moduleParsed }] })).generate();
  const withCode = output.filter(({ code }) => code.trim() !== '').map(({ facadeModuleId }) => facadeModuleId);
  const exported = Object.values(MANIFEST.exports).map((entry) => entry.default);
  const isEntry = (id) => exported.includes(`./dist/${nameOf(id)}.js`);
  const publicNames = output.flatMap(({ facadeModuleId: id, exports }) => (id && isEntry(id) ? exports : []));
  const isRoot = (id) => isEntry(id) || !(imported.has(id) || lazy.has(id));
  const all = [...new Set([...listed, ...imported, ...lazy])].filter(isOurs).sort();
  const roots = all.filter((id) => isRoot(id) && withCode.includes(id));
  return { all, roots, graph, publicNames, published: new Set([...roots, ...lazy]) };
}

/** A chunk is named after the module through which it is loaded, or else after the longest one. */
function chunkName({ facadeModuleId, modules }, ids) {
  const [longest] = ids.toSorted((a, b) => modules[b].renderedLength - modules[a].renderedLength);
  const id = ids.includes(facadeModuleId) ? facadeModuleId : longest;
  return isOurs(id) ? nameOf(id).replaceAll('/', '-') : basename(id, '.js');
}

/** The command's modules that the demo imports. In a browser they cannot share a chunk with any that needs Node. */
function usedByDemo() {
  const files = readdirSync('demo', { recursive: true }).filter((file) => file.endsWith('.ts'));
  const uses = files.flatMap((file) => [...readFileSync(join('demo', file), 'utf8').matchAll(/'#built\/(.+)\.js'/g)]);
  return uses.map(([, name]) => join(SOURCES, `${name}.ts`)).sort();
}

/** The chunk of each module. The library is split first, so that what the command imports does not split it further. */
async function planChunks(roots) {
  const names = new Map();
  const library = roots.filter((id) => !id.startsWith(COMMAND));
  for (const entries of [library, [...library, ...usedByDemo()], roots]) {
    const bundle = await bundleFrom(entries, { treeshake: false, preserveEntrySignatures: 'allow-extension' });
    for (const chunk of (await bundle.generate()).output) {
      const added = chunk.moduleIds.filter((id) => !names.has(id));
      const name = added.length > 0 && chunkName(chunk, added);
      for (const id of added) names.set(id, name);
    }
  }
  return names;
}

/**
 * Chunks, each with the modules that it is made from. It also takes what those import, unless an earlier one has.
 * Lazy modules each use other parts of these, which would split them into pieces that nearly always load together and
 * compress worse than one. Every solve on a page needs the runtime and what the back ends share.
 */
const MERGED = {
  index: ['index', 'runtime/arena', 'runtime/backlog', 'runtime/jobs', 'device/scalar-code'],
  'runtime-node-platform': ['runtime/node-platform'],
  'auto-transform': ['auto/transform'],
  'ordering-graph': ['ordering/graph', 'ordering/module', 'ordering/workspace'],
  'solvers-iterative-jacobi': ['solvers/iterative', 'solvers/cg', 'preconditioners/jacobi'],
  'preconditioners-amg': ['preconditioners/amg', 'multigrid/host/operations'],
  'solvers-direct': ['solvers/direct'],
};

/** Every solve loads one of these, so what both import belongs to the first chunk. */
const EITHER = ['solvers/direct', 'solvers/iterative'];

function mergedChunks(graph) {
  const reach = (modules) => {
    const reached = new Set(modules.map((module) => join(SOURCES, `${module}.ts`)));
    for (const id of reached) for (const next of graph.get(id) ?? []) reached.add(next);
    return [...reached];
  };
  const [direct, iterative] = EITHER.map((module) => reach([module]));
  const names = new Map(direct.filter((id) => iterative.includes(id)).map((id) => [id, 'index']));
  for (const [name, modules] of Object.entries(MERGED)) {
    for (const id of reach(modules)) if (!names.has(id)) names.set(id, name);
  }
  return names;
}

const { all, roots, graph, publicNames, published } = await readModules();
const chunks = new Map([...(await planChunks(roots)), ...mergedChunks(graph)]);
const fileOf = (id) => `${nameOf(id)}.js`;
const unpublished = all.filter((id) => !published.has(id)).map(fileOf);
const isNamed = (id) => roots.includes(id) || `./dist/${fileOf(id)}` in MANIFEST.browser;
const skippable = all.filter((id) => published.has(id) && !isNamed(id)).map(fileOf);
rmSync('dist/chunks', { recursive: true, force: true });
await (await bundleFrom(all, { preserveEntrySignatures: 'allow-extension', plugins: [lowerSpread(isOurs)] })).write({
  dir: 'dist',
  chunkFileNames: 'chunks/[name].js',
  codeSplitting: {
    includeDependenciesRecursively: false,
    groups: [{ debugName: 'planned', name: (id) => chunks.get(id) }],
  },
  comments: false,
  minify: false,
  plugins: [shorten(publicNames), skipFacades(skippable, (file) => unpublished.push(file))],
  minifyInternalExports: true,
  postBanner: licencesOf,
});
writeFileSync('dist/chunks/manifest.json', JSON.stringify({ unpublished }));
embedPtx();
