/** WebGPU's own objects, as the public types name them. */

/** An instance of a global class, or any object in a program whose types lack that class. */
type Global<Name extends string> = typeof globalThis extends Record<Name, { prototype: infer T }> ? T : object;

/** `GPUDevice`, from TypeScript's DOM library or from `@webgpu/types`. */
export type WebGpuDevice = Global<'GPUDevice'>;

/** `GPUBuffer`, in the same way. */
export type WebGpuBuffer = Global<'GPUBuffer'>;
