/** The build's rewriting of async functions: a program gives what it gives natively, waiting or not, or is refused. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rolldown } from 'rolldown';
import { afterAll, describe, expect, test } from 'vitest';
import * as driver from '../../dist/runtime/blocking.js';
import { lower, lowerAsync } from '../../scripts/lower-async.js';

const lowered = (source: string): string => lower(source, 'driver', (path: string) => path);

/** The function `main` of a module that has no imports and exports. */
function mainOf(code: string) {
  const body = `'use strict'; ${code.replace(/^import .*/, '')}; return main;`;
  return new Function('drive$', 'resumable$', body)(driver.drive, driver.resumable);
}

const PROGRAMS = {
  'a call before the declaration': `const early = twice(2);
    async function main() { return [await early, await inner()]; async function inner() { return 1; } }
    async function twice(x) { return 2 * x; }`,
  recursion: 'async function main(n = 5) { return n < 2 ? 1 : n * (await main(n - 1)); }',
  precedence: `async function main() {
    const f = async () => [2, 3];
    return [-(await 2) + 1, (await 2) ** await 3, await await f(), (await f())[1], await 0 || await 1, new (await Array)(2).length,
      \`\${await 1}\`, typeof await f, [...await f()], await /*! two\n lines */ 4]; }`,
  'bodies that are expressions': `const main = async () => [await (async () => ({ a: await 1 }))(),
    await (async (f = () => 2) => (f(), await f()))(), await (await (async x => async y => await x + y)(1))(2)];`,
  'text beyond ASCII': `const text = 'é‖😀'; async function main() { return [await '𝜆 => async', await text]; }`,
  'names of the driver':
    'async function main(drive = 1, resumable = 2, given = 3) { return (async () => drive + resumable + given)(); }',
  'try, catch and finally': `async function main() {
    const log = [];
    const fail = async () => { await 0; throw new Error('no'); };
    const strict = async ({ a }) => a;
    for (const work of [fail, strict, async () => { try { return await fail(); } finally { log.push(await 'last'); } }]) {
      try { await work(); } catch (error) { log.push(error.name); }
    }
    return log; }`,
  'this and arguments': `async function count() { return arguments.length + this.n; }
    const object = { n: 1, count, async get() { return this.n; }, plain: async function () { return this.n; },
      make() { return async () => (() => async () => this?.n)()(); } };
    async function main() {
      const [other, make] = [{ n: 9 }, object.make];
      return [await object.count(0, 0), await object.get(), await object.plain(), await object.make().call(other), await make().call(other)]; }`,
  classes: `class Base {
      constructor() { this.first = this.name(); }
      async name() { return 'base'; }
      static async name2() { return this.tag; } }
    class Derived extends Base {
      static tag = 't'; #n = 3; field = async () => this.#n;
      constructor() { super(); this.late = async () => this.#n; }
      async name() { return 'derived'; }
      async #get() { return this.#n; }
      async get() { return 1 + await this.#get(); }
      static async get() { return class Inner { static async get() { return 7; } }.get(); }
      parent() { return super.name(); } }
    async function main() {
      const one = new Derived();
      const { field, late } = one;
      return [await one.first, await one.get(), await one.parent(), await field(), await late(), await Derived.get(), await Derived.name2()]; }`,
  'keys that are awaited': `const holder = { key: 'k', make() { return async () => new (class { [await this.key] = 1; })().k; } };
    const main = async () => [await holder.make().call({}), { [await 'a']() { return 2; } }.a()];`,
};

describe('an async function that was compiled to a generator', () => {
  test.each(Object.entries(PROGRAMS))(
    'gives its native result, waiting or straight through, with %s',
    async (_, source) => {
      const [expected, code] = [await mainOf(source)(), lowered(source)];
      expect(code).toContain('function*');
      expect(await mainOf(code)()).toEqual(expected);
      expect(driver.blocking(() => mainOf(code)())).toEqual(expected);
    },
  );

  test('rejects, and does not throw, if its parameters fail', async () => {
    await expect(mainOf(lowered('async function main({ a }) {}'))()).rejects.toThrow(TypeError);
  });

  test('is still exported, and leaves an await at the top of its module', () => {
    const code = lowered('export async function f() {} export default async function g() {} await f();');
    expect(code).toMatch(/export function f\(.*export default function g\(.*\nawait f\(\)/s);
  });
});

describe('the build refuses', () => {
  test.each([
    ['an async generator', 'async function* f() {}'],
    ['`for await`', 'async function f(all) { for await (const one of all); }'],
    ['`await using`', 'async function f() { await using x = g(); }'],
    ['`arguments` in an async arrow', 'function f() { return async () => () => arguments[0]; }'],
    ['`new.target` in an async arrow', 'function F() { return async () => new.target; }'],
    ['`super` in an async arrow', 'class A extends B { f() { return async () => super.f(); } }'],
    ['`super` in an async method', 'class A extends B { async f() { return super.f(); } }'],
    ['`super` in an async method', 'const a = { async f() { return () => super.f(); } };'],
    ['`this` before `super()`', 'class A extends B { constructor() { super(async () => this.x); } }'],
    ['a named async function expression', 'const f = async function g() { return g(); };'],
    ['declaration without a name', 'export default async function () {}'],
    ['key is not a plain name', 'class A { async [key]() {} }'],
    ['key is not a plain name', 'const a = { async [key]() {} };'],
    ['key is not a plain name', 'class A { async "a b"() {} }'],
    ['key is not a plain name', 'const a = { async __proto__() {} };'],
    ['a class without a name', 'class A { f() { return class { static async g() {} }; } }'],
    ['a name with $', 'async function f(drive$) {}'],
    ['a name with $', 'class A { #f$1; }'],
    ['anything but a plain string', 'const f = (name) => import(name);'],
    ['anything but a plain string', 'const f = async () => import("./a.js", await options);'],
  ])('%s, in %s', (message, source) => {
    expect(() => lowered(source)).toThrow(message);
  });

  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  test('to go on after that, and names the file', async () => {
    const input = join(folder, 'solvers', 'bad.ts');
    mkdirSync(join(folder, 'solvers'));
    writeFileSync(input, 'export async function* f(): AsyncGenerator<number> {}');
    const bundle = await rolldown({ input, plugins: [lowerAsync(folder)] });
    await expect(bundle.generate()).rejects.toThrow(/bad\.ts: an async generator/);
  });
});
