// The inline PTX of the modules that are compiled for compute capability 8.0 and later. Like hardware.cuh, it is
// replaced in the stand-in driver.
#pragma once

#include <hardware.cuh>

// C += A·B in double precision, by one warp, where C is 16×8 and A is 16×4. With g = lane / 4 and t = lane % 4, a lane
// gives A(g, t), A(g + 8, t) and B(t, g). It holds the columns 2t and 2t + 1 of C's rows g and g + 8.
DEVICE void multiplyInWarp(double& c00, double& c01, double& c10, double& c11, double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(c00), "+d"(c01), "+d"(c10), "+d"(c11)
               : "d"(a0), "d"(a1), "d"(b));
#else
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(c00), "+d"(c01)
               : "d"(a0), "d"(b));
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(c10), "+d"(c11)
               : "d"(a1), "d"(b));
#endif
}
