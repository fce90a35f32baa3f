/** `multiply` on a GPU, or with a mask or ranges. */
import { checkInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import type { SelectOptions } from '../device/selection.js';
import type { ProductCall } from './product-call.js';
import { type BackendSettings, withSharedDevice } from './shared.js';

export async function multiplyOnDevice(call: ProductCall, options: BackendSettings & SelectOptions): Promise<void> {
  const [{ alpha, beta, transpose, x, y }, { mask, rowStart, rowEnd }] = [call, options];
  const A = await checkInTurns('A', call.A);
  await withSharedDevice(options, { worthAGpu: false }, async (device) => {
    using from = device.vector(x.values, A.dtype);
    using to = device.vector(y.values, A.dtype);
    using a = await DeviceMatrix.upload(device.connection, A);
    if (transpose) await a.prepareTranspose(transpose);
    a.apply(from, to, { alpha, beta, transpose, columns: x.cols, mask, rowStart, rowEnd });
    await to.read(y.values);
  });
}
