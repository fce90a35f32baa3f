/** The constants of MAT-files of versions 5 to 7. */

export const HEADER_BYTES = 128;

/** The types of elements. Those of numbers go by NumPy's codes. */
export const ELEMENTS = {
  i1: 1,
  u1: 2,
  i2: 3,
  u2: 4,
  i4: 5,
  u4: 6,
  f4: 7,
  f8: 9,
  i8: 12,
  u8: 13,
  matrix: 14,
  compressed: 15,
} as const;

/** The classes of arrays, in the low byte of their flags. Those after `single` are the integers. */
export const CLASSES = {
  cell: 1,
  struct: 2,
  object: 3,
  text: 4,
  sparse: 5,
  double: 6,
  single: 7,
  lastNumeric: 15,
} as const;

/** Bits of the flags. */
export const COMPLEX = 0x800;
export const LOGICAL = 0x200;
