/** The comparisons that the README, the page on speed and the chart show, each as our speed over a peer's in every case. */

import { CUPY_PEERS } from '../suites/eigs.js';
import type { SuiteName } from '../suites.js';
import { FINITE_ELEMENTS } from '../systems/collections.js';
import type { Measurement } from './results.js';
import { against, cases, weFailed } from './verdicts.js';
import { speedOf, type WebGpuRun, type Work } from './webgpu.js';

/** What both sides' times include. */
export const TIMED = {
  'no-options': 'No options, from host arrays to x',
  'set-up': 'A named method, set-up included',
  resident: 'Data on the device, without set-up',
  single: 'Single precision, on the device',
} as const;

export type Timed = keyof typeof TIMED;

export interface Ratios {
  readonly timed: Timed;
  readonly work: string;
  readonly peer: string;
  readonly hardware: string;
  /** The README shows it too. */
  readonly isHeadline?: true;
  /** The cases in which both sides have a time. */
  readonly cases: readonly { readonly rows: number; readonly speed: number }[];
  /** How many were run, also those in which the peer has no time. */
  readonly count: number;
  /** Those in which we failed. */
  readonly failures: number;
}

interface Selection extends Pick<Ratios, 'work' | 'peer' | 'isHeadline'> {
  readonly on: readonly [backend: 'cpu' | 'cuda', ...SuiteName[]];
  readonly only?: (measurement: Measurement) => boolean;
  /** Contenders, of which the fastest counts. By default the one that `peer` names. */
  readonly peers?: string[];
  readonly ours?: string;
}

const f64 = (m: Measurement): boolean => m.dtype === 'f64';
const isFiniteElements = (m: Measurement): boolean => m.case in FINITE_ELEMENTS;
const isLaplacian = (m: Measurement): boolean => m.case.startsWith('laplacian');

const LOOP = { peer: 'A cuSPARSE loop', peers: ['library'] };
const CUSPARSE = { peer: "cuSPARSE's best", peers: ['ALG1', 'ALG2', 'SELL'] };
const FEM = { work: 'Finite elements', only: isFiniteElements };
const DIRECT = { work: 'Direct, finite elements', only: isFiniteElements };
const SMALL_CG = { work: 'CG, constant stencils', on: ['cuda', 'cg-small'], only: f64 } as const;

const VARIED_CG = { work: 'CG, other matrices', on: ['cuda', 'cg-varied'], only: f64 } as const;
const LOOP_WITH_COPIES = { ...LOOP, peers: ['library+copy'], ours: 'sparsolve+copy' };

const SELECTIONS: Record<Timed, readonly Selection[]> = {
  'no-options': [
    { ...FEM, on: ['cpu', 'auto-systems'], peer: 'SuiteSparse', isHeadline: true },
    { ...FEM, on: ['cuda', 'direct-cuda'], peer: 'cuDSS', ours: 'sparsolve-auto', isHeadline: true },
    { ...FEM, on: ['cpu', 'auto-systems'], peer: 'MUMPS' },
    { work: 'Collected matrices', on: ['cpu', 'auto-systems'], only: (m) => !isFiniteElements(m), peer: 'SuiteSparse' },
    { work: 'Stokes flow in 3D', on: ['cpu', 'stokes'], peer: 'PETSc' },
  ],
  'set-up': [
    { ...DIRECT, on: ['cpu', 'direct'], peer: 'SuiteSparse' },
    { ...DIRECT, work: 'The same with OpenBLAS', on: ['cpu', 'direct'], peer: 'SuiteSparse', ours: 'sparsolve-blas' },
    { ...DIRECT, on: ['cuda', 'direct-cuda'], peer: 'cuDSS' },
    {
      work: 'CG with multigrid',
      on: ['cpu', 'amg'],
      peer: 'BoomerAMG or GAMG',
      peers: ['BoomerAMG', 'GAMG'],
      isHeadline: true,
    },
    {
      work: 'Saddle points, to 1e-6',
      on: ['cpu', 'solids-and-flow'],
      only: (m) => !/beam/.test(m.case),
      peer: 'PETSc',
    },
    { ...SMALL_CG, ...LOOP_WITH_COPIES, isHeadline: true },
    { ...VARIED_CG, ...LOOP_WITH_COPIES, isHeadline: true },
    { ...SMALL_CG, on: ['cpu', 'cg-small'], peer: 'Eigen', ours: 'sparsolve+copy' },
    { ...VARIED_CG, on: ['cpu', 'cg-varied'], peer: 'Eigen', ours: 'sparsolve+copy' },
    { work: 'A frame of cloth, by factors', on: ['cpu', 'frames'], peer: 'Eigen', peers: ['Eigen-LLT'] },
    {
      work: 'The same by CG, to 1e-4',
      on: ['cpu', 'frames'],
      peer: 'Eigen',
      peers: ['Eigen-CG'],
      ours: 'sparsolve-cg',
    },
    { work: 'Eigenpairs', on: ['cpu', 'eigs'], peer: 'SciPy' },
    { work: 'Eigenpairs', on: ['cuda', 'eigs'], peer: "CuPy's best", peers: [...CUPY_PEERS] },
  ],
  resident: [
    { ...SMALL_CG, ...LOOP, isHeadline: true },
    { ...SMALL_CG, peer: 'That loop as a graph', peers: ['graphed'] },
    { ...VARIED_CG, ...LOOP, isHeadline: true },
    { ...LOOP, work: 'CG, large systems', on: ['cuda', 'cg-large'], only: f64, isHeadline: true },
    { ...SMALL_CG, on: ['cpu', 'cg-small'], peer: 'Eigen' },
    { ...VARIED_CG, on: ['cpu', 'cg-varied'], peer: 'Eigen' },
    { work: 'BiCGSTAB and GMRES', on: ['cuda', 'krylov'], peer: 'CuPy' },
    { work: 'BiCGSTAB and GMRES', on: ['cpu', 'krylov'], peer: 'SciPy' },
    { ...CUSPARSE, work: 'CSR product, constant stencils', on: ['cuda', 'spmv'], only: isLaplacian },
    { ...CUSPARSE, work: 'CSR product, other matrices', on: ['cuda', 'spmv'], only: (m) => !isLaplacian(m) },
    { work: 'CSR product', on: ['cpu', 'spmv'], peer: 'Eigen' },
    { work: 'BSR product', on: ['cuda', 'bsr'], peer: 'cuSPARSE', peers: ['bsrxmv'] },
    { work: 'BSR product', on: ['cpu', 'bsr'], peer: 'SciPy' },
    { work: 'Dense product', on: ['cuda', 'gemv'], peer: 'cuBLAS' },
    { work: 'Dense product', on: ['cpu', 'gemv'], peer: 'Eigen' },
  ],
  single: [{ ...SMALL_CG, ...LOOP, work: 'CG on CUDA, constant stencils', only: (m) => m.dtype === 'f32' }],
};

/** The make and model in a device's description, and the CPU's threads. */
export function nameOf(description: string): string {
  return /^NVIDIA/.test(description)
    ? description.replace(/( \d+GB|,).*/, '')
    : description.replaceAll(/\((R|TM)\)| Processor| CPU| @ [\d.]+GHz/g, '');
}

/** A run that was spread over several machines names them all. */
export function hardwareOf(measurements: readonly Measurement[]): string {
  return [...new Set(measurements.map(({ hardware }) => nameOf(hardware)))].join(' or ');
}

function ratiosOf(timed: Timed, selection: Selection, measurements: readonly Measurement[]): Ratios {
  const { work, peer, isHeadline, on, only, peers = [peer], ours = 'sparsolve' } = selection;
  const [backend, ...suites] = on;
  const included = measurements.filter(cases(backend, suites, only));
  const [, speedIn] = against(peers, ours);
  return {
    timed,
    work,
    peer,
    isHeadline,
    hardware: hardwareOf(included),
    cases: included.flatMap((m) => {
      const speed = speedIn(m);
      return speed === undefined ? [] : { rows: m.rows, speed };
    }),
    count: included.length,
    failures: included.filter((m) => speedIn(m) === undefined && weFailed(m)).length,
  };
}

function onWebGpu({ hardware, results }: WebGpuRun, work: string, kinds: Work[], peer: string): Ratios {
  const all = kinds.flatMap((kind) => (results[kind] ?? []).map((outcome) => ({ kind, outcome })));
  return {
    timed: 'single',
    work,
    peer,
    hardware: nameOf(hardware.cuda),
    cases: all
      .map(({ kind, outcome }) => ({ rows: outcome.rows, speed: speedOf(kind, outcome) }))
      .filter(({ speed }) => !Number.isNaN(speed)),
    count: all.length,
    failures: all.filter(({ outcome }) => weFailed(outcome, 'webgpu')).length,
  };
}

/** A comparison that has not been run is left out. */
export function summarize(measurements: readonly Measurement[], webgpu: WebGpuRun): Ratios[] {
  return [
    ...(Object.keys(TIMED) as Timed[]).flatMap((timed) =>
      SELECTIONS[timed].map((selection) => ratiosOf(timed, selection, measurements)),
    ),
    onWebGpu(webgpu, 'CG on WebGPU, constant stencils', ['cg-small', 'cg-large'], LOOP.peer),
    onWebGpu(webgpu, 'Products on WebGPU', ['csr', 'bsr', 'dense'], 'Our CUDA'),
  ].filter((ratios) => ratios.cases.length + ratios.failures > 0);
}
