/** The gallery's problems that the page offers, and the limits that keep a tab within its memory. */

/** A family of the gallery, as the page presents it. */
export interface Problem {
  readonly family: string;
  readonly title: string;
  readonly story: string;
  /** The points along a side, at first and at most. */
  readonly size: number;
  readonly largest: number;
}

/** The fewest points along a side. */
export const SMALLEST = 2;

/** The most bytes of a file, packed or unpacked, and of the matrix in it. */
export const MOST_BYTES = 256 * 2 ** 20;

/** The most rows, or columns, of a file's matrix. */
export const MOST_ROWS = 2_000_000;

/** The first is shown when the page opens. */
export const PROBLEMS: readonly Problem[] = [
  {
    family: 'mesh2d',
    title: 'Triangle mesh',
    story: 'Finite elements on an irregular mesh of triangles.',
    size: 256,
    largest: 1000,
  },
  {
    family: 'laplacian2d',
    title: 'Heated plate',
    story: 'The classic: each point of a square grid is tied to its four neighbours.',
    size: 256,
    largest: 1000,
  },
  {
    family: 'laplacian3d',
    title: 'Heated cube',
    story: 'Heat in a solid cube, where each point is tied to six neighbours.',
    size: 48,
    largest: 100,
  },
  {
    family: 'diffusion3d',
    title: 'Porous rock',
    story: 'Flow through a cube whose permeability changes at random from point to point.',
    size: 48,
    largest: 100,
  },
  {
    family: 'convection2d',
    title: 'Whirlwind',
    story: 'Smoke in a circling wind. The wind makes A unsymmetric, which rules out CG.',
    size: 200,
    largest: 1000,
  },
  {
    family: 'elasticity3d',
    title: 'Elastic block',
    story: 'A solid under load. Each point moves in three directions, so entries come in 3 × 3 blocks.',
    size: 16,
    largest: 36,
  },
  {
    family: 'stokes3d',
    title: 'Slow flow',
    story: 'Honey in a box. The pressures have zeros on the diagonal, which makes A a saddle point.',
    size: 16,
    largest: 50,
  },
];

/** The problem that a matrix is of, unless it is from a file. */
export function problemOf({ name, isFile }: { name: string; isFile: boolean }): Problem | undefined {
  return PROBLEMS.find(({ family }) => !isFile && name.startsWith(`${family}:`));
}
