// Everything that only nvcc understands: how a kernel is declared, and all inline PTX.
// The stand-in driver of the tests compiles the kernels for the CPU with its own version of this header.
#pragma once

// A kernel takes one struct by value, named `args`. It runs at most `threads` threads a block, and the compiler
// limits its registers so that `blocks` such blocks fit on a multiprocessor.
#define KERNEL(name, Args, threads, blocks) \
  extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ Args args)

#define DEVICE __device__ __forceinline__

// The shared memory whose size the launch chose.
DEVICE unsigned char* dynamicShared() {
  extern __shared__ __align__(16) unsigned char memory[];
  return memory;
}

// Single words that other blocks write or poll while the kernel runs. They are indivisible and order nothing else.
DEVICE unsigned loadRelaxed(const unsigned* from) {
  unsigned word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from) : "memory");
  return word;
}

DEVICE unsigned long long loadRelaxed(const unsigned long long* from) {
  unsigned long long word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
  return word;
}

DEVICE void storeRelaxed(unsigned* to, unsigned word) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" : : "l"(to), "r"(word) : "memory");
}

DEVICE void storeRelaxed(unsigned long long* to, unsigned long long word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(to), "l"(word) : "memory");
}

// Counts from 0 to `last` and round again, and returns the count before. What the caller has written, or has seen
// written, is visible to those that count later. It is lighter than a relaxed count between two `__threadfence`s.
DEVICE unsigned countInOrder(unsigned* word, unsigned last) {
  unsigned before;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(word), "r"(last) : "memory");
  return before;
}

// Called by a thread each time it has polled in vain. The hardware schedules other warps by itself.
DEVICE void yieldToOthers() {}
