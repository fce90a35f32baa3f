import { listDevices, TRAITS } from '../../api/devices.js';
import { describeDenseProduct } from '../../direct/index.js';
import { type ReportOptions, type Row, report } from '../report.js';

/** `sparsolve devices`. */
export async function run(options: ReportOptions): Promise<void> {
  const denseProduct = await describeDenseProduct();
  const devices = (await listDevices()).map((one) => (TRAITS[one.backend].isHost ? { ...one, denseProduct } : one));
  const rows = devices.map(({ backend, index, available, description }): Row => {
    return [
      index === undefined ? backend : `${backend} ${index}`,
      available ? description : `unavailable: ${description}`,
    ];
  });
  report(options, devices, [...rows, ['dense product', denseProduct]]);
}
