/** The shapes of the kernels. They decide the order of sums, so they are fixed before a device is opened. */
export const TUNING = {
  /** The threads of a workgroup: 64, 128 or 256, which is the most that every device allows. */
  threads: 256,
  /** A kernel that sums has at most this many workgroups, since one workgroup then adds up their results. */
  summingGroups: 2048,
  /** Any other has at most this many, which is WebGPU's limit. Beyond that a workgroup takes several tiles. */
  groups: 65_535,
  /** What a thread loads before it uses the first: pairs of a slice, and packs of a block row and of dense lines. */
  sliceBatch: 4,
  blockBatch: 4,
  denseBatch: 4,
  /** A dense product is split until it has about this many workgroups. */
  denseGroups: 2048,
  /** The sweeps of one pass of relaxation. Each costs a tile one cell on every side. */
  relaxDepth: 8,
  /** A tile's threads in all and down it, and the columns that each keeps. These fill 16 KiB, the default limit. */
  relaxThreads: 256,
  relaxLanes: 16,
  relaxColumns: 4,
  /** The most rows for each thread of the workgroup that runs CG whole. */
  oneGroupCgRows: 8,
  /** CG takes one dispatch an iteration while the matrix and its vectors have at most so many bytes. */
  fusedCgBytes: 2 ** 27,
  /** Its most workgroups. Each adds up the sums of all. */
  fusedCgGroups: 512,
  /** The dispatches of the first submission after a wait. Each later one has twice as many, up to the second figure. */
  firstSubmission: 8,
  longestSubmission: 256,
  /** Options of Dawn, in Node. No kernel needs workgroup memory zeroed, which triples SwiftShader's time to compile. */
  dawn: ['enable-dawn-features=disable_workgroup_init'],
};
