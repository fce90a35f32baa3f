// Solves for the temperature of a heated plate on WebGPU, and draws it straight from the solution's buffer. A page
// would draw to a canvas; here the picture is printed. Run: node dist/examples/render.js
import { gallery, openDevice, solve } from 'sparsolve';

const n = 16;
using gpu = await openDevice('webgpu'); // or, with the application's own: openDevice('webgpu', { device })
const a = await gpu.matrix(gallery(`laplacian2d:${n}`, { dtype: 'f32' }));
const b = gpu.vector(new Float32Array(n * n).fill(1));
const { x, solved, advice, backend, iterations, residual } = await solve(a, b, { rtol: 1e-4 });
if (!solved) throw new Error(advice);
console.log(`${backend}: ${iterations} iterations, residual ${residual}`);

const hottest = gpu.scalar(0, 'f32');
x.norm(hottest, Infinity);
const code = `
  @group(0) @binding(0) var<storage> temperature: array<f32>;

  @vertex fn corner(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
    return vec4f(f32(k & 1) * 4 - 1, f32(k >> 1) * 4 - 1, 0, 1);
  }

  @fragment fn shade(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    return vec4f(temperature[u32(pixel.x) + ${n} * u32(pixel.y)] / ${await hottest.read()});
  }`;

// Node has no globals for these flags.
const [COPY_SRC_AND_RENDER_ATTACHMENT, MAP_READ_AND_COPY_DST, READ] = [0x11, 0x09, 0x01];
const ROW_BYTES = 256;

const device = gpu.gpuDevice as GPUDevice;
const module = device.createShaderModule({ code });
const pipeline = device.createRenderPipeline({
  layout: 'auto',
  vertex: { module },
  fragment: { module, targets: [{ format: 'r8unorm' }] },
});
const entries = [{ binding: 0, resource: { buffer: x.gpuBuffer as GPUBuffer } }];
const texture = device.createTexture({ size: [n, n], format: 'r8unorm', usage: COPY_SRC_AND_RENDER_ATTACHMENT });
const pixels = device.createBuffer({ size: n * ROW_BYTES, usage: MAP_READ_AND_COPY_DST });

const encoder = device.createCommandEncoder();
const pass = encoder.beginRenderPass({
  colorAttachments: [{ view: texture.createView(), loadOp: 'clear', storeOp: 'store' }],
});
pass.setPipeline(pipeline);
pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
pass.draw(3);
pass.end();
encoder.copyTextureToBuffer({ texture }, { buffer: pixels, bytesPerRow: ROW_BYTES }, [n, n]);
device.queue.submit([encoder.finish()]);

await pixels.mapAsync(READ);
const shades = new Uint8Array(pixels.getMappedRange());
for (let row = 0; row < n; row++) {
  const line = [...shades.subarray(row * ROW_BYTES, row * ROW_BYTES + n)];
  console.log(line.map((shade) => ' .:-=+*#%@'[Math.floor(shade / 25.6)].repeat(2)).join(''));
}
