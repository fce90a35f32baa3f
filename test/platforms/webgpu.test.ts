import { expect, test } from 'vitest';
import { describeOnly } from '../support/backends.js';
import { runProgram } from './programs.js';

const REFUSAL = `(await import('sparsolve')).openDevice('webgpu').catch(({ message }) => message)`;

test("a host's own WebGPU is used in place of the webgpu package", async () => {
  const before = `Object.defineProperty(globalThis, 'navigator', {
    value: { gpu: { requestAdapter: () => Promise.reject(new Error('said the host')) } },
  })`;
  expect((await runProgram(REFUSAL, { before })).output).toBe('WebGPU gave no adapter: said the host');
});

describeOnly('webgpu', 'on a machine with the webgpu package and no GPU', () => {
  test.runIf(process.platform === 'linux')(
    "Vulkan's warnings are not printed, and the program's own still are",
    async () => {
      const env = {
        VK_ICD_FILENAMES: '/no/such/driver.json',
        SPARSOLVE_CUDA_LIBRARY: '/no/such/driver.so',
        XDG_RUNTIME_DIR: undefined,
      };
      const expression = `[await solveKnown('laplacian3d:53'), await ${REFUSAL}, console.error('mine')]`;
      const { output, stderr } = await runProgram(expression, { env });
      expect(output).toMatchObject([
        { status: 'converged', backend: 'cpu' },
        expect.stringMatching(/no adapter/),
        null,
      ]);
      expect(stderr).toBe('mine\n');
    },
  );
});
