// The size of an entry, in double precision.
#pragma once

#include "scalar.cuh"

DEVICE double modulus(f64 a) { return fabs(a); }
DEVICE double modulus(c128 a) { return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im); }
