import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import type { Command } from '../../dist/device/commands.js';
import { DTYPES, isComplex } from '../../dist/matrix/dtype.js';
import { pattern, randomBsr, randomDense, range } from '../conformance/matrices.js';
import { describeOnly } from '../support/backends.js';
import { type CpuRig, openRig, startWorkers } from './support.js';

const LENGTH = 150_001;

/** Every kind of command whose sums threads share. None reads what it writes, so each can be repeated. */
async function sharedCommands(rig: CpuRig): Promise<Command[]> {
  const { dtype } = rig;
  const [x, y] = [rig.random(LENGTH), rig.random(LENGTH)];
  const squares = { plain: rig.slot(), weighted: rig.slot(), weight: y };
  const commands: Command[] = [
    { kind: 'dot', x, y, into: rig.slot() },
    { kind: 'combine', out: rig.poisoned(LENGTH), alpha: 0.3, x, beta: 1, y, squares },
    ...(['sum', 'norm1', 'norm2'] as const).map((reduction) => ({
      kind: 'reduce' as const,
      reduction,
      x,
      into: rig.slot(),
    })),
  ];
  const matrices = [
    pattern(30_000, 30_000, (row) => (row % 9000 === 5 ? range(30_000) : range(row % 7, (k) => (row >> 1) + 37 * k)))(
      dtype,
    ),
    randomBsr(dtype, { blockRows: 3000, blockCols: 3000, blockSize: 5, direction: 'row', indexBase: 0 }),
    randomDense(dtype, 600, 600, 'column'),
    randomDense(dtype, 9, 70_000, 'row'),
  ];
  for (const A of matrices) {
    const [matrix, dot] = [await rig.upload(A), A.rows === A.cols ? rig.slot() : undefined];
    commands.push({ kind: 'product', matrix, x: rig.random(A.cols), y: rig.poisoned(A.rows), alpha: 2, beta: 0, dot });
  }
  return commands;
}

async function digestOf(rig: CpuRig, commands: Command[]): Promise<string> {
  const hash = createHash('sha1');
  for (const contents of (await rig.fetch(commands)).values()) hash.update(new Uint8Array(contents));
  return hash.digest('hex');
}

/** Repeats a command until it has been run with both the caller and a worker taking part. */
async function runShared(rig: CpuRig, commands: Command[]): Promise<void> {
  for (;;) {
    const before = rig.backend.chunksByThread();
    rig.backend.submit(commands);
    await rig.backend.finish();
    if (rig.backend.chunksByThread().filter((chunks, thread) => chunks > before[thread]).length >= 2) return;
  }
}

function runScript(source: string): Promise<{ stdout: string }> {
  const entry = new URL('../../dist/backends/cpu/index.js', import.meta.url).href;
  const cores = `(await import(${JSON.stringify(new URL('../../runtime/node-platform.js', entry))})).platform.cores = 8;`;
  const script = source.replace(
    'ENTRY',
    `(await (async () => { ${cores} return import(${JSON.stringify(entry)}); })())`,
  );
  return promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], { timeout: 60_000 });
}

const SUM_OF_ONES = `
  const x = { block: backend.allocate(8 << 20), dtype: 'f64', length: 1 << 20 };
  const into = { block: backend.allocate(16), offset: 0 };
  const sum = new Float64Array(1);
  do {
    backend.submit([{ kind: 'fill', out: x, value: 1 }, { kind: 'reduce', reduction: 'sum', x, into }]);
    await backend.read(into.block, 0, sum);
  } while (backend.chunksByThread().slice(1).includes(0));
  console.log(sum[0], backend.chunksByThread().length);`;

describeOnly('cpu', 'the threads of the CPU back end', () => {
  test.each(DTYPES)('give the bits of one thread in %s, however many take part', async (dtype) => {
    const digests = [];
    for (const threads of [1, 2, 5]) {
      using rig = await openRig(dtype, threads);
      // The memory then grows under workers that are already running.
      if (threads > 1) await startWorkers(rig);
      const commands = await sharedCommands(rig);
      if (!isComplex(dtype)) {
        const [rows, cols] = [1100, 200];
        const [start, x, rhs, scratch] = range(4).map((k) => rig.vector(rig.randomValues(rows * cols).fill(k, 0, 1)));
        const relax = { kind: 'relax', x, rhs, scratch, rows, cols, ld: rows, omega: 0.8, sweeps: 21 } as const;
        commands.push({ kind: 'copy', out: x, x: start }, { ...relax, kernel: 'fused' });
      }
      if (threads === 1) rig.backend.submit(commands);
      else
        for (const [k, command] of commands.entries())
          await runShared(rig, command.kind === 'relax' ? commands.slice(k - 1) : [command]);
      digests.push(await digestOf(rig, commands));
    }
    expect(digests).toEqual([digests[0], digests[0], digests[0]]);
  });

  test('never let a command start before the one before it has ended', async () => {
    using rig = await openRig('f64', 4);
    await startWorkers(rig);
    const [x, total] = [rig.vector(new Float64Array(8192)), rig.slot(0)];
    const ones = rig.vector(new Float64Array(8192).fill(1));
    const sum = rig.slot();
    const program = rig.backend.record([
      { kind: 'combine', out: x, alpha: 1, x: ones, beta: 1, y: x },
      { kind: 'dot', x, y: ones, into: sum },
      { kind: 'scalars', ops: [{ op: 'add', into: total, a: total, b: sum }] },
    ]);
    program.run(50_000);
    expect(await rig.readSlot(total)).toEqual([(8192 * 50_000 * 50_001) / 2, 0]);
  });

  test('are not started for little work, and serve all devices', async () => {
    const script = `let started = 0;
      process.on('worker', () => started++);
      const { openCpu } = ENTRY;
      const small = await openCpu({ threads: 2 });
      small.submit([{ kind: 'fill', out: { block: small.allocate(8 << 16), dtype: 'f64', length: 1 << 16 }, value: 1 }]);
      await new Promise(setImmediate);
      console.log(started);
      for (const backend of [await openCpu({ threads: 2 }), await openCpu({ threads: 2 })]) { ${SUM_OF_ONES} }
      await new Promise(setImmediate);
      console.log(started);`;
    expect((await runScript(script)).stdout).toBe('0\n1048576 2\n1048576 2\n1\n');
  });

  test('are no more than the cores', async () => {
    using rig = await openRig('f64', 32);
    expect(rig.backend.description).toMatch(/, 8 threads$/);
  });

  test('go on, with a new worker, when the program ends one', async () => {
    const script = `const backend = await ENTRY.openCpu({ threads: 2 });
      const started = new Promise((resolve) => process.once('worker', resolve));
      { ${SUM_OF_ONES} }
      const out = { block: backend.allocate(8 << 20), dtype: 'f64', length: 1 << 20 };
      backend.record([{ kind: 'fill', out, value: 1 }]).run(300);
      await Promise.all([(await started).terminate(), backend.finish()]);
      const [, before] = backend.chunksByThread();
      while (backend.chunksByThread()[1] === before) backend.submit([{ kind: 'fill', out, value: 1 }]), await backend.finish();
      ${SUM_OF_ONES}`;
    expect((await runScript(script)).stdout).toBe('1048576 2\n1048576 2\n');
  });

  test('lose the device, and do not hang, when a kernel traps in the chunks of a worker', async () => {
    using rig = await openRig('f64', 2);
    await startWorkers(rig);
    // The first half of this vector, which is the caller's share, is all that lies inside the memory.
    const half = rig.backend.allocate(64 << 20);
    rig.backend.submit([{ kind: 'fill', out: { block: half, dtype: 'f64', length: half.bytes / 4 }, value: 1 }]);
    await expect(rig.backend.finish()).rejects.toMatchObject({ code: 'device-lost' });
    expect(() => rig.backend.allocate(16)).toThrow(/a thread of the CPU device failed/);
    using next = await openRig('f64', 2);
    await startWorkers(next);
  });

  test('let the process exit by itself while the device is open', async () => {
    const { stdout } = await runScript(`const backend = await ENTRY.openCpu({ threads: 3 }); ${SUM_OF_ONES}`);
    expect(stdout).toBe('1048576 3\n');
  });

  test('are just the caller where SharedArrayBuffer is missing', async () => {
    const open = 'delete globalThis.SharedArrayBuffer; const backend = await ENTRY.openCpu({ threads: 3 });';
    expect((await runScript(open + SUM_OF_ONES)).stdout).toBe('1048576 1\n');
  });
});
