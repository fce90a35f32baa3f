/** Hosts that give WebAssembly fewer addresses than it asks for. */
import { describe, expect, test } from 'vitest';
import { runProgram } from './programs.js';

const FLAG = '--disable-wasm-trap-handler';
/** `auto` weighs factors for it, and takes multigrid. */
const NAME = 'laplacian2d:300';

function expectRight(output, preconditioner: unknown): void {
  expect(output).toMatchObject({ status: 'converged', preconditioner });
  expect(output.error).toBeLessThan(1e-3);
}

/** A host that refuses a memory, as Safari does, unless the condition holds. */
const granting = (condition: string) => `let granted = 0;
  WebAssembly.Memory = class extends WebAssembly.Memory {
    constructor(limits) {
      if (!(${condition})) throw new RangeError('Out of memory');
      super(limits);
      granted++;
    }
  };`;

describe('a host that refuses a shared memory of over 1 GiB', () => {
  const before = granting('limits.maximum <= 16384');

  test('solves as any other', async () => {
    expectRight((await runProgram(`solveKnown('${NAME}')`, { before })).output, 'amg');
  });

  test('names that limit when it is reached, and the device still works', async () => {
    const expression = `(async () => {
      const device = await (await import('sparsolve')).openDevice('cpu');
      try { device.vector(2 ** 27); } catch ({ code, message }) { return [code, message, ...(await device.vector([7]).read())]; }
    })()`;
    const { output } = await runProgram(expression, { before });
    expect(output).toEqual(['out-of-memory', expect.stringMatching(/1023.9 MiB that the host grants/), 7]);
  });
});

test('where a host grants two memories, the device has one, and the set-ups share the other', async () => {
  const expression = `[await solveKnown('${NAME}'), await solveKnown('${NAME}', { method: 'cholesky' })]`;
  const { output } = await runProgram(expression, { before: granting('granted < 2') });
  expectRight(output[0], 'amg');
  expectRight(output[1], 'none');
});

describe.runIf(process.platform === 'linux' && process.arch === 'x64')('under ulimit -v', () => {
  const limitedTo = (gibibytes: number, ...flags: string[]) => ({
    command: ['/bin/sh', '-c', `ulimit -v ${gibibytes * 2 ** 20} && exec "$@"`, 'sh', process.execPath, ...flags],
  });

  test('the error names the limit and the flag, if there is no room for guard regions', async () => {
    const { output } = await runProgram(`solveKnown('laplacian2d:8')`, limitedTo(6));
    // Recent versions of Node do without the guard regions by themselves.
    if (output.status) return expectRight(output, expect.any(String));
    expect(output).toEqual({ code: 'out-of-memory', message: expect.stringMatching(`ulimit -v is 6.0 GiB.*${FLAG}`) });
  });

  test('with room for one memory, multigrid shares that of the device, and auto says what it has given up', async () => {
    const expression = `[await solveKnown('${NAME}'), await solveKnown('diffusion2d:8')]`;
    const { output } = await runProgram(expression, limitedTo(15));
    expectRight(output[0], 'amg');
    expectRight(output[1], expect.any(String));
    expect(output[1].reason).toMatch(new RegExp(`no addresses for a factorization: ulimit -v is 15.0 GiB.*${FLAG}`));
  });

  test('with that flag, multigrid and factors run in 2 GiB, on as many of 4 threads as fit', async () => {
    const before = `require('node:os').availableParallelism = () => 4`;
    const expression = `[await solveKnown('${NAME}'), await solveKnown('${NAME}', { method: 'cholesky' })]`;
    const { output, stderr } = await runProgram(expression, { ...limitedTo(2, FLAG), before });
    expect(stderr).toBe('');
    expectRight(output[0], 'amg');
    expectRight(output[1], 'none');
  });
});
