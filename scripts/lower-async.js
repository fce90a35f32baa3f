// Compiles async functions to generators, as a compiler does for ES2016, but with src/runtime/blocking.ts to drive them.
// That can also run one straight through, so `solveSync` and `updateSync` are the code of `solve` and `update`.
import { dirname, join, relative, resolve, sep } from 'node:path';
import { parseSync, transformSync, Visitor } from 'rolldown/utils';

/** What a solver on the CPU runs, by its path under src/. */
const LOWERED =
  /^(api|auto|solvers|preconditioners|multigrid|direct|ordering|system|backends\/cpu|device)\/|^runtime\/(backlog|collector|event-loop|modules)\./;

/** The edits, as [start, end, text], that turn the head of an async function into a generator's. */
function editsOfFunction(code, node, member, className) {
  const { start, end, body, id } = node;
  if (node.type === 'FunctionDeclaration') {
    // The generator has another name, so that a function that calls itself does not get the bare generator.
    return [
      [start, id.end, `const ${id.name} = /* @__PURE__ */ resumable(function* ${id.name}$`],
      [end, end, ');'],
    ];
  }
  if (node.type === 'ArrowFunctionExpression') {
    const parameters = code.slice(start + 'async'.length, code.lastIndexOf('=>', body.start));
    const [open, close] = node.expression ? ['{ return (', ') }'] : ['', ''];
    const self = /\bthis\b/.test(code.slice(start, end)) ? ', this' : '';
    return [
      [start, body.start, `resumable(function* ${parameters}${open}`],
      [end, end, `${close}${self})`],
    ];
  }
  if (!member)
    return [
      [start, start + 'async function'.length, 'resumable(function*'],
      [end, end, ')'],
    ];
  const key = code.slice(member.key.start, member.key.end);
  if (member.type === 'Property')
    return [
      [member.start, start, `${key}: resumable(function* `],
      [end, end, ')'],
    ];
  const [prefix, owner] = member.static ? ['static ', className] : ['', 'this'];
  const generator = `#${key.replace('#', '$')}$`;
  const method = `${prefix}${key}(...given) { return drive(${owner}.${generator}, this, given); }`;
  return [[member.start, start, `${method} ${prefix}*${generator}`]];
}

/** An async generator, and a function that loops over one, stay as they are. They cannot run straight through. */
function editsOf(code, file, nameOf) {
  const [edits, open, classes, members] = [[], [], [], new Map()];
  const enter = (node) => open.push({ edits: [], isLowered: node.async && !node.generator });
  const exit = (node) => {
    const { edits: own, isLowered } = open.pop();
    if (isLowered) edits.push(...own, ...editsOfFunction(code, node, members.get(node), classes.at(-1)));
  };
  const kinds = ['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression'];
  new Visitor({
    ...Object.fromEntries(
      kinds.flatMap((kind) => [
        [kind, enter],
        [`${kind}:exit`, exit],
      ]),
    ),
    ClassDeclaration: ({ id }) => classes.push(id.name),
    'ClassDeclaration:exit': () => classes.pop(),
    MethodDefinition: (node) => members.set(node.value, node),
    Property: (node) => node.method && members.set(node.value, node),
    ForOfStatement: (node) => {
      if (node.await) open.at(-1).isLowered = false;
    },
    'AwaitExpression:exit': ({ start, end }) =>
      open.at(-1)?.edits.push([start, start + 'await'.length, '(yield'], [end, end, ')']),
    'ImportExpression:exit': ({ start, end, source: { value } }) => {
      if (!value?.startsWith('.')) return;
      edits.push([start, start, `importOnce('${nameOf(resolve(dirname(file), value))}', () => `], [end, end, ')']);
    },
  }).visit(parseSync('module.js', code).program);
  return edits;
}

/** A plugin for the modules under the folder `sources`. */
export function lowerAsync(sources) {
  const nameOf = (file) => relative(sources, file).replaceAll(sep, '/');
  return {
    name: 'lower-async',
    transform(source, file) {
      if (!LOWERED.test(nameOf(file)) || !/\basync\b|\bimport\(/.test(source)) return null;
      const { code, errors } = transformSync(file, source, { target: 'esnext' });
      if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);
      const driver = JSON.stringify(join(sources, 'runtime', 'blocking.ts'));
      let [lowered, at] = [`import { drive, importOnce, resumable } from ${driver};\n`, 0];
      // Edits at one place were listed from the innermost out, and the sort keeps that order.
      for (const [start, end, text] of editsOf(code, file, nameOf).sort((a, b) => a[0] - b[0])) {
        lowered += code.slice(at, start) + text;
        at = end;
      }
      return { code: lowered + code.slice(at), moduleType: 'js' };
    },
  };
}
