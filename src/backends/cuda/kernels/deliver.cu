// Copies a few words to pinned memory of the host, a word to a thread. They arrive sooner than by the copy engine, which
// would have to wait for the kernel before it.
#include "warp.cuh"

struct DeliverArgs {
  unsigned* to;
  const unsigned* from;
  i64 words;
};

KERNEL(deliver, DeliverArgs, THREADS, 1) {
  if (threadInGrid() < args.words) args.to[threadInGrid()] = args.from[threadInGrid()];
}
