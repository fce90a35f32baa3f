// Replaces the kernels' header of the same name: the product of the tensor cores, from the values of all lanes.
#pragma once

#include "hardware.cuh"

DEVICE void multiplyInWarp(double& c00, double& c01, double& c10, double& c11, double a0, double a1, double b) {
  double top[standIn::WARP], bottom[standIn::WARP], right[standIn::WARP];
  memcpy(top, standIn::exchange(~0u, a0, __LINE__).values, sizeof top);
  memcpy(bottom, standIn::exchange(~0u, a1, __LINE__).values, sizeof bottom);
  memcpy(right, standIn::exchange(~0u, b, __LINE__).values, sizeof right);
  const int row = standIn::running->lane / 4, column = standIn::running->lane % 4 * 2;
  for (int k = 0; k < 4; k++) {
    c00 = fma(top[4 * row + k], right[4 * column + k], c00);
    c01 = fma(top[4 * row + k], right[4 * column + 4 + k], c01);
    c10 = fma(bottom[4 * row + k], right[4 * column + k], c10);
    c11 = fma(bottom[4 * row + k], right[4 * column + 4 + k], c11);
  }
}
