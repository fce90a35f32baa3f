// Shortens the modules that a page which solves may fetch, since it can load them as they are, without a bundler.
// Functions keep their names, and each statement has a line, so that a stack trace can still be read.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { minifySync, parseSync, Visitor } from 'vite';

const FOLDERS =
  'api backends/cpu backends/webgpu device gallery matrix multigrid preconditioners runtime solvers system'.split(' ');

const COMPRESS = { target: 'es2022', keepNames: { function: true, class: true }, sequences: false };

// Compressing moves a function that is called once into its caller, whose arrays its closures then keep alive.
const HOLDS_USERS_ARRAYS = /^dist.(api|device)\b/;

const HELPERS = ['__addDisposableResource', '__disposeResources'];
const HELPERS_PATH = 'dist/device/using.js';

/** The compiler repeats its helpers for `using` in each module that needs them. This moves them to one of their own. */
function shareHelpers(path) {
  const source = readFileSync(path, 'utf8');
  const found = parseSync(path, source).program.body.filter((node) => HELPERS.includes(node.declarations?.[0].id.name));
  if (found.length === 0) return;
  const [{ start }, { end }] = found;
  const names = `{ ${HELPERS.join(', ')} }`;
  const from = relative(dirname(path), HELPERS_PATH).replaceAll(sep, '/');
  writeFileSync(HELPERS_PATH, `${source.slice(start, end)}\nexport ${names};\n`);
  writeFileSync(path, `import ${names} from './${from}';\n${source.slice(0, start)}${source.slice(end)}`);
}

function compact(path) {
  const settings = { compress: !HOLDS_USERS_ARRAYS.test(path) && COMPRESS, mangle: { toplevel: false } };
  const { code, errors } = minifySync(path, readFileSync(path, 'utf8'), settings);
  if (errors.length > 0) throw new Error(`${path}: ${errors[0].message}`);
  const starts = [];
  const note = ({ body }) => starts.push(...body.map(({ start }) => start));
  new Visitor({ Program: note, BlockStatement: note, ClassBody: note }).visit(parseSync(path, code).program);
  starts.sort((a, b) => a - b);
  writeFileSync(path, starts.map((start, k) => `${code.slice(start, starts[k + 1])}\n`).join(''));
}

function modules() {
  return FOLDERS.map((name) => join('dist', name))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
    .filter((path) => path.endsWith('.js'));
}

modules().forEach(shareHelpers);
modules().forEach(compact);
