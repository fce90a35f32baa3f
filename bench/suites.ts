/** The suites of `npm run bench`, by the names that it takes. */
import type { Comparison, Standalone } from './suite.js';
import { algebra } from './suites/algebra.js';
import { autoCases } from './suites/auto-cases.js';
import { autoGallery } from './suites/auto-gallery.js';
import { cgLarge, cgMiddle, cgSmall, cgVaried } from './suites/cg.js';
import { autoSystems, direct, directAgain, directShapes } from './suites/direct.js';
import { directCuda } from './suites/direct-cuda.js';
import { directAborts, directMemory } from './suites/direct-limits.js';
import { eigenpairs } from './suites/eigs.js';
import { firstRuns } from './suites/first-runs.js';
import { frames } from './suites/frames.js';
import { growth } from './suites/growth.js';
import { bsr, gemv, relax, spmv } from './suites/kernels.js';
import { krylov } from './suites/krylov.js';
import { mpiMultigrid } from './suites/mpi-multigrid.js';
import { mpiPeers } from './suites/mpi-peers.js';
import { mpiScaling } from './suites/mpi-scaling.js';
import { multigrid, multigridSizes, multigridTimes } from './suites/multigrid.js';
import { multigridDenseRow } from './suites/multigrid-dense-row.js';
import { multigridOnThreads } from './suites/multigrid-threads.js';
import { read } from './suites/read.js';
import { realMatrices } from './suites/real-matrices.js';
import { solidsAndFlow, stokes } from './suites/solids-and-flow.js';
import { stress } from './suites/stress.js';
import { webgpu } from './suites/webgpu.js';

export const SUITES = {
  'cg-small': cgSmall,
  'cg-varied': cgVaried,
  'cg-middle': cgMiddle,
  'cg-large': cgLarge,
  amg: multigrid,
  'amg-times': multigridTimes,
  'amg-sizes': multigridSizes,
  'amg-2-threads': multigridOnThreads(2),
  'amg-16-threads': multigridOnThreads(16),
  'amg-dense-row': multigridDenseRow,
  'solids-and-flow': solidsAndFlow,
  stokes,
  krylov,
  direct,
  'direct-again': directAgain,
  'direct-shapes': directShapes,
  'direct-memory': directMemory,
  'direct-aborts': directAborts,
  'direct-cuda': directCuda,
  auto: realMatrices,
  'auto-systems': autoSystems,
  'auto-cases': autoCases,
  'auto-gallery': autoGallery,
  eigs: eigenpairs,
  growth,
  spmv,
  bsr,
  gemv,
  relax,
  algebra,
  'first-runs': firstRuns,
  frames,
  webgpu,
  read,
  stress,
  'mpi-peers': mpiPeers,
  'mpi-scaling': mpiScaling,
  'mpi-amg': mpiMultigrid,
} satisfies Record<string, Comparison | Standalone>;

export type SuiteName = keyof typeof SUITES;

const ROWS: [string, Comparison | Standalone][] = Object.entries(SUITES);

export const COMPARISONS = new Map(ROWS.filter((row): row is [string, Comparison] => 'benchmarks' in row[1]));
export const STANDALONES = new Map(ROWS.filter((row): row is [string, Standalone] => 'run' in row[1]));
