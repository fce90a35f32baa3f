// The size of an entry, in double precision, and the largest of such sizes.
#pragma once

#include "memory.cuh"
#include "scalar.cuh"

DEVICE double modulus(f64 a) { return fabs(a); }
DEVICE double modulus(c128 a) { return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im); }

// Numbers that are not negative are in the order of their bits, and a maximum does not depend on who comes first.
DEVICE void raise(double* maximum, double size) {
  if (size > loadFresh(maximum)) atomicMax(reinterpret_cast<u64*>(maximum), u64(__double_as_longlong(size)));
}
