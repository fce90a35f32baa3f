// Replaces the kernels' header of the same name, so that g++ compiles them for the stand-in driver.
#pragma once

#include "collectives.h"
#include "intrinsics.h"
#include "runtime.h"

#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// An OS thread runs one block at a time.
#define __shared__ thread_local

#define threadIdx (standIn::running->index)
#define blockIdx (standIn::running->block->index)
#define blockDim (standIn::running->block->size)
#define gridDim (standIn::running->block->grid)

#define KERNEL(name, Args, threads, blocks) EXPANDED_KERNEL(name, Args, threads, blocks)
#define EXPANDED_KERNEL(name, Args, threads, blocks)                                                           \
  static void body_##name(const Args& args);                                                                   \
  extern "C" __attribute__((visibility("default"))) const standIn::Kernel kernel_##name = {                    \
      #name, [](const void* args) { body_##name(*static_cast<const Args*>(args)); }, sizeof(Args), (threads),  \
      (blocks)};                                                                                               \
  static void body_##name(const Args& args)

#define DEVICE inline

DEVICE unsigned char* dynamicShared() { return standIn::running->block->dynamicShared; }

DEVICE unsigned loadRelaxed(const unsigned* from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }
DEVICE unsigned long long loadRelaxed(const unsigned long long* from) {
  return __atomic_load_n(from, __ATOMIC_RELAXED);
}

DEVICE void storeRelaxed(unsigned* to, unsigned word) { __atomic_store_n(to, word, __ATOMIC_RELAXED); }
DEVICE void storeRelaxed(unsigned long long* to, unsigned long long word) {
  __atomic_store_n(to, word, __ATOMIC_RELAXED);
}

DEVICE unsigned countInOrder(unsigned* word, unsigned last) {
  __threadfence();
  const unsigned before = standIn::update(word, [=](unsigned old) { return old >= last ? 0 : old + 1; });
  __threadfence();
  return before;
}

DEVICE void yieldToOthers() { standIn::yield(); }
