// Does nothing. Opening a device loads it, which shows at once whether the driver can compile PTX.
#include "warp.cuh"

struct ProbeArgs {
  int unused;
};

KERNEL(probe, ProbeArgs, THREADS, 1) {}
