import { elasticity3d } from './elasticity.js';
import { full, powerlaw, wheel } from './graphs.js';
import { convection2d, diffusion, grid, laplacian } from './lattice.js';
import { mesh2d } from './mesh.js';
import { stokes3d } from './stokes.js';
import type { Request, Slab } from './storage.js';

/** A kind of matrix, and how its name gives its size. */
export interface Family {
  readonly name: string;
  readonly usage: string;
  /** What may follow the colon, with a group for each size. */
  readonly sizes: RegExp;
  build(request: Request, ...sizes: number[]): Slab;
}

const SIZES = { N: /^(\d+)$/, 'N[:loops]': /^(\d+)(?::loops)?$/, RxC: /^(\d+)x(\d+)$/ };

function family(name: string, form: keyof typeof SIZES, build: Family['build']): Family {
  return { name, usage: `${name}:${form}`, sizes: SIZES[form], build };
}

/** All of them, in the order of docs/internals/gallery.md. */
export const FAMILIES: readonly Family[] = [
  family('laplacian2d', 'N', (request, n) => laplacian(request, n, 2)),
  family('laplacian3d', 'N', (request, n) => laplacian(request, n, 3)),
  family('diffusion2d', 'N', (request, n) => diffusion(request, n, 2)),
  family('diffusion3d', 'N', (request, n) => diffusion(request, n, 3)),
  family('convection2d', 'N', convection2d),
  family('mesh2d', 'N', mesh2d),
  family('elasticity3d', 'N', elasticity3d),
  family('stokes3d', 'N', stokes3d),
  family('grid2d', 'N[:loops]', (request, n) => grid(request, n, 2)),
  family('grid3d', 'N[:loops]', (request, n) => grid(request, n, 3)),
  family('wheel', 'N', wheel),
  family('dense', 'RxC', full),
  family('powerlaw', 'N', powerlaw),
];
