// Scalar arithmetic on the device, by one warp. Each lane keeps one value in a register: a slot's, or a constant.
// Instructions name their operands by lane, so memory is read once at the start and written once at the end.
// `script.ts` gives out the lanes.
#pragma once

#include "memory.cuh"
#include "warp.cuh"

using Slot = c128;

// In the order of device/scalar-code.ts.
enum Opcode : unsigned char {
  SET, COPY, NEGATE, SQRT, INCREMENT, ADD, MULTIPLY, DIVIDE, MAX, UNIT_SCALE, LOG,
  STOP_AT_MOST, STOP_UNLESS_POSITIVE, STOP_UNLESS_FINITE, SUBTRACT, CONJUGATE, STORE,
};

struct alignas(8) Instruction {
  Opcode opcode;
  unsigned char into, a, b;
  int immediate;
};

struct Script {
  int count;
  unsigned constants;     // a bit for each lane that keeps one
  double lanes[WARP][2];  // a constant, or else first the bits of a slot's address, which are zero for an idle lane
  Instruction instructions[WARP];
};

DEVICE double unitScale(double a, int limit) {
  const int exponent = int(bitCast<u64>(a) >> 52 & 0x7ff) - 1023;
  return bitCast<double>(u64(1023 - max(-limit, min(exponent, limit))) << 52);
}

// What an instruction's slot holds afterwards, given what it held and its operands.
DEVICE c128 evaluate(Instruction instruction, c128 held, c128 a, c128 b) {
  const c128 stopped = held.re == 0 ? c128{double(instruction.immediate), 0} : held;
  switch (instruction.opcode) {
    case NEGATE: return {-a.re, a.im == 0 ? 0 : -a.im};
    case CONJUGATE: return {a.re, a.im == 0 ? 0 : -a.im};
    case SQRT: return {sqrt(a.re), 0};
    case INCREMENT: return {a.re + 1, 0};
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a.im == 0 && b.im == 0 ? c128{a.re * b.re, 0} : a * b;
    case DIVIDE: return divide(a, b);
    case MAX: return {Larger{}(a.re, b.re), 0};
    case UNIT_SCALE: return {unitScale(a.re, instruction.immediate), 0};
    case STOP_AT_MOST: return a.re <= b.re ? stopped : held;
    case STOP_UNLESS_POSITIVE: return a.re > 0 ? held : stopped;
    case STOP_UNLESS_FINITE: return isfinite(a.re) ? held : stopped;
    default: return a;
  }
}

template <class V>
DEVICE V fromLane(V value, int lane) {
  if constexpr (sizeof(V) == sizeof(c128)) return {fromLane(value.re, lane), fromLane(value.im, lane)};
  else return bitCast<V>(__shfl_sync(ALL_LANES, bitCast<u64>(value), lane));
}

// All lanes evaluate every instruction, so that they never part, and one keeps the result.
static __device__ __noinline__ void interpret(const Script& script, int count, unsigned constants) {
  const Instruction own = script.instructions[laneIndex()];
  c128 value = {script.lanes[laneIndex()][0], script.lanes[laneIndex()][1]};
  Slot* const slot = constants >> laneIndex() & 1 ? nullptr : bitCast<Slot*>(value.re);
  bool isWritten = false;
  __syncwarp();
  if (slot) value = loadFresh(slot);
  Instruction next = fromLane(own, 0);
#pragma unroll 1
  for (int turn = 1; turn <= count; turn++) {
    const Instruction instruction = next;
    const c128 a = fromLane(value, instruction.a), b = fromLane(value, instruction.b);
    next = fromLane(own, turn % WARP);
    bool keeps = laneIndex() == instruction.into;
    if (instruction.opcode == LOG) {
      if (keeps) reinterpret_cast<double*>(slot)[unsigned(b.re) % unsigned(instruction.immediate)] = a.re;
      continue;
    }
    if (instruction.opcode == STORE) {
      Slot* const into = fromLane(slot, instruction.into) + unsigned(b.re);
      if (laneIndex() == 0) *into = a;
      keeps = slot == into;
    }
    const c128 result = evaluate(instruction, value, a, b);
    if (keeps) value = result;
    isWritten |= keeps;
  }
  __syncwarp();
  if (isWritten) *slot = value;
}

// For a whole warp.
DEVICE void execute(const Script& script) {
  if (script.count > 0) interpret(script, script.count, script.constants);
}
