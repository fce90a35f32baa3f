// Compiles async functions to generators, as a compiler does for ES2016, but with src/runtime/blocking.ts to drive them.
// That can also run one straight through, so `solveSync` and `updateSync` are the code of `solve` and `update`.
// A construct whose meaning would change, or that could not run straight through, fails the build.
import { dirname, join, relative, resolve, sep } from 'node:path';
import { parseSync, transformSync, Visitor } from 'rolldown/utils';

/** What a solver on the CPU runs, by its path under src/. */
const LOWERED =
  /^(api|auto|solvers|preconditioners|multigrid|direct|ordering|system|backends\/cpu|device)\/|^runtime\/(backlog|collector|event-loop|modules)\./;

/** Each has a `this` of its own, but for the arrow function. */
const SCOPES = [
  'FunctionDeclaration',
  'FunctionExpression',
  'ArrowFunctionExpression',
  'PropertyDefinition',
  'StaticBlock',
];

/** The head of a function that keeps its name, so that it is still hoisted or still on its prototype. */
const caller = (name, generator) => `${name}(...given$) { return drive$(${generator}, this, given$); }`;

/** The edits, as [start, end, text], that turn the head of an async function into a generator's. */
function editsOfFunction(code, { node, usesThis }, member, className, refuse) {
  const { start, end, body, id } = node;
  if (node.type === 'FunctionDeclaration') {
    if (!id) refuse(node, 'an async function declaration without a name');
    return [[start, id.end, `function ${caller(id.name, `${id.name}$`)} function* ${id.name}$`]];
  }
  if (node.type === 'ArrowFunctionExpression') {
    const parameters = code.slice(start + 'async'.length, code.lastIndexOf('=>', body.start));
    const [open, close] = node.expression ? ['{ return (', ') }'] : ['', ''];
    return [
      [start, body.start, `resumable$(function* ${parameters}${open}`],
      [end, end, `${close})${usesThis ? '.bind(this)' : ''}`],
    ];
  }
  if (!member) {
    if (id) refuse(node, 'a named async function expression');
    return [
      [start, start + 'async function'.length, 'resumable$(function*'],
      [end, end, ')'],
    ];
  }
  const { name } = member.key;
  if (member.computed || !name || name === '__proto__') refuse(member, 'an async method whose key is not a plain name');
  if (member.type === 'Property') {
    return [
      [member.start, start, `${name}: resumable$(function* `],
      [end, end, ')'],
    ];
  }
  if (!className) refuse(member, 'an async method of a class without a name');
  // The generator is static, so that it can be called before the constructor of its class has run.
  const [key, generator] = [code.slice(member.key.start, member.key.end), `#${name}$${member.start}`];
  const method = caller(`${member.static ? 'static ' : ''}${key}`, `${className}.${generator}`);
  return [[member.start, start, `${method} static *${generator}`]];
}

function editsOf(code, nameOfImport) {
  const [edits, scopes, classes, members] = [[], [], [], new Map()];
  const refuse = ({ start, end }, what) => {
    throw new Error(`${what} cannot be compiled to a generator: ${code.slice(start, end).split('\n')[0]}`);
  };
  const enter = (node) => {
    if (node.async && node.generator) refuse(node, 'an async generator');
    scopes.push({ node });
  };
  const exit = (node) => {
    const scope = scopes.pop();
    if (node.async) edits.push(...editsOfFunction(code, scope, members.get(node), classes.at(-1)?.id?.name, refuse));
  };
  /** The scope that gives `this` its meaning here, and the async arrow functions within that. */
  const lexical = ({ start }) => {
    const around = scopes.filter(({ node }) => !(node.computed && start < node.key.end));
    const at = around.findLastIndex(({ node }) => node.type !== 'ArrowFunctionExpression');
    return { owner: around[at], arrows: around.slice(at + 1).filter(({ node }) => node.async) };
  };
  const refuseInArrow = (node, what) =>
    lexical(node).arrows.length > 0 && refuse(node, `${what} in an async arrow function`);
  new Visitor({
    ...Object.fromEntries([
      ...SCOPES.flatMap((kind) => [
        [kind, enter],
        [`${kind}:exit`, exit],
      ]),
      ...['ClassDeclaration', 'ClassExpression'].flatMap((kind) => [
        [kind, (node) => classes.push(node)],
        [`${kind}:exit`, () => classes.pop()],
      ]),
    ]),
    MethodDefinition: (node) => members.set(node.value, node),
    Property: (node) => node.method && members.set(node.value, node),
    ForOfStatement: (node) => node.await && refuse(node, '`for await`'),
    VariableDeclaration: (node) => node.kind === 'await using' && refuse(node, '`await using`'),
    MetaProperty: (node) => node.meta.name === 'new' && refuseInArrow(node, '`new.target`'),
    PrivateIdentifier: (node) => node.name.includes('$') && refuse(node, 'a name with $'),
    Identifier(node) {
      if (node.name.endsWith('$')) refuse(node, 'a name with $');
      if (node.name === 'arguments') refuseInArrow(node, '`arguments`');
    },
    Super(node) {
      refuseInArrow(node, '`super`');
      if (lexical(node).owner.node.async) refuse(node, '`super` in an async method');
    },
    'CallExpression:exit': (node) => {
      if (node.callee.type === 'Super') lexical(node).owner.hasCalledSuper = true;
    },
    ThisExpression(node) {
      const { owner, arrows } = lexical(node);
      const isDerived = members.get(owner?.node)?.kind === 'constructor' && classes.at(-1).superClass;
      if (isDerived && !owner.hasCalledSuper) refuseInArrow(node, '`this` before `super()`');
      for (const arrow of arrows) arrow.usesThis = true;
    },
    'AwaitExpression:exit': ({ start, end }) => {
      if (scopes.some(({ node }) => node.async))
        edits.push([start, start + 'await'.length, '(yield ('], [end, end, '))']);
    },
    'ImportExpression:exit': (node) => {
      const { start, end, source } = node;
      if (typeof source.value !== 'string' || node.options) refuse(node, 'an import of anything but a plain string');
      if (!source.value.startsWith('.')) return;
      edits.push([start, start, `importOnce$(${JSON.stringify(nameOfImport(source.value))}, () => `], [end, end, ')']);
    },
  }).visit(parsed(code));
  return edits;
}

function parsed(code) {
  const { program, errors } = parseSync('module.js', code, { sourceType: 'module', showSemanticErrors: true });
  if (errors.length > 0) throw new Error(errors[0].message);
  return program;
}

/** A module of TypeScript as JavaScript that imports `driver`. `nameOfImport` gives one name to all paths of a module. */
export function lower(source, driver, nameOfImport) {
  const { code, errors } = transformSync('module.ts', source, { target: 'esnext' });
  if (errors.length > 0) throw new Error(errors[0].message);
  const names = ['drive', 'importOnce', 'resumable'].map((name) => `${name} as ${name}$`);
  let [lowered, at] = [`import { ${names.join(', ')} } from ${JSON.stringify(driver)};\n`, 0];
  // Edits at one place were listed from the innermost out, and the sort keeps that order.
  for (const [start, end, text] of editsOf(code, nameOfImport).sort((a, b) => a[0] - b[0])) {
    if (start < at) throw new Error(`edits overlap at ${code.slice(start, at)}`);
    lowered += code.slice(at, start) + text;
    at = end;
  }
  return lowered + code.slice(at);
}

/** A plugin for the modules under the folder `sources`. */
export function lowerAsync(sources) {
  const nameOf = (file) => relative(sources, file).replaceAll(sep, '/');
  const driver = join(sources, 'runtime', 'blocking.ts');
  return {
    name: 'lower-async',
    transform(source, file) {
      if (!LOWERED.test(nameOf(file)) || !/\b(async|import\s*\()/.test(source)) return null;
      try {
        return { code: lower(source, driver, (path) => nameOf(resolve(dirname(file), path))), moduleType: 'js' };
      } catch (error) {
        throw new Error(`${file}: ${error.message}`, { cause: error });
      }
    },
  };
}
