/** The kernels of `kernels/index.ts`, as the host sees them. Those that return a `Task` only make it. */
import { lazyModule, type WasmModule } from '../runtime/modules.js';
import type { Part } from './abi.js';

type Address = number;
type Task = number;
type Flag = 0 | 1;

export interface Kernels {
  newGraph(): Address;
  patternGraph(n: number, rowPtr: Address, colIdx: Address): Address;
  freeGraph(graph: Address): void;
  edgesOf(graph: Address): number;
  rowPtrOf(graph: Address): Address;
  colIdxOf(graph: Address): Address;
  symmetrization(graph: Address, mirrors: Address): Task;
  subgraph(source: Address, members: Address, n: number, numbers: Address, result: Address): Task;
  contraction(source: Address, groupOf: Address, n: number, weighsEdges: Flag, result: Address): Task;
  newGroups(groupOf: Address): Address;
  countOf(groups: Address): number;
  twinSearch(graph: Address, groups: Address): Task;
  scatterOf(graph: Address, samples: number, far: number): number;
  orderBySearch(graph: Address, order: Address): Task;
  countDegrees(graph: Address, counts: Address): void;
  splitByDegree(graph: Address, most: number, members: Address, numbers: Address): number;
  countUp(array: Address, from: number, to: number): void;
  lookUp(indices: Address, table: Address, from: number, to: number): void;
  invert(inverse: Address, permutation: Address, from: number, to: number): void;
  takePositions(graph: Address, groupOf: Address, next: Address, from: number, to: number): void;

  prediction(graph: Address, leastFlops: number, results: Address): Task;
  minimumDegree(graph: Address, tree: Address): Task;
  dissection(graph: Address, tree: Address): Task;

  takeLogarithms(values: Address, count: number, parts: number, logs: Address): void;
  newSizes(n: number, rowPtr: Address, colIdx: Address, logs: Address): Address;
  keepPivots(sizes: Address, rows: Address, columns: Address, from: number, to: number): void;
  matching(sizes: Address, isSymmetric: Flag, slack: number, ...results: [Address, Address, Address]): Task;

  newTree(vertices: Address, n: number): Address;
  freeTree(tree: Address): void;
  verticesOf(tree: Address): Address;
  parentsOf(tree: Address): Address;
  flopsOf(graph: Address, tree: Address): number;
  treeBuilding(graph: Address, order: Address, tree: Address): Task;
  amalgamation(graph: Address, tree: Address, ...results: Address[]): Task;

  permuted(n: number, ...arraysAndRange: number[]): Address;
  newLists(): Address;
  ptrOf(lists: Address): Address;
  sourceOf(lists: Address): Address;
  indexOf(lists: Address): Address;
  listing(matrix: Address, part: Part, lists: Address): Task;
  rowFinding(n: number, fronts: number, ...arraysAndLists: Address[]): Task;
}

export type OrderingModule = WasmModule<Kernels>;

/** Everything else in this folder is synchronous, and takes what this gives. */
export const loadOrdering: () => Promise<OrderingModule> = lazyModule<Kernels>(() => import('./binary.js'));
