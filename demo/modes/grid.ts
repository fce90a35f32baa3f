/** The vibrating plate, as both the page and the worker know it. */

/** The nodes along a side, those on the edges included. Node (x, y) is at x + NODES·y. */
export const NODES = 33;

/** How many modes are shown. */
export const MODES = 8;

/** A hinged edge stays in place but may turn. A clamped one does neither. */
export type Edge = 'free' | 'hinged' | 'clamped';

/** The edges where x is least and greatest, and then those of y. */
export const SUPPORTS = {
  Clamped: ['clamped', 'clamped', 'clamped', 'clamped'],
  Hinged: ['hinged', 'hinged', 'hinged', 'hinged'],
  'One edge': ['clamped', 'free', 'free', 'free'],
  Free: ['free', 'free', 'free', 'free'],
} as const satisfies Record<string, readonly Edge[]>;

export type Support = keyof typeof SUPPORTS;
