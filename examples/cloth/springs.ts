// A square metre of cloth as masses and springs. A step of implicit Euler solves (M + h²H)·v′ = M·v + h·f for the new
// velocities, where f is the force and H the springs' stiffness (Baraff and Witkin, 1998).

const DENSITY = 0.2; // kg/m²
const STIFFNESS = 100; // N/m
const GRAVITY = 9.81; // m/s², down the z axis

export class Cloth {
  /** x, y and z of each node. It starts flat, level and at rest. */
  readonly positions: Float64Array;
  readonly velocities: Float64Array;
  /** The unknowns of the two corners that it hangs from. */
  readonly pinned: number[];
  /** The places of the triplets: one for each mass, then a 6 by 6 matrix for each spring. */
  readonly pattern: { rows: number; cols: number; rowIdx: number[]; colIdx: number[] };
  values = new Float64Array();
  readonly rhs: Float64Array;
  readonly #springs: { from: number; to: number; rest: number }[] = [];

  constructor(
    side: number,
    readonly h = 1 / 60,
  ) {
    const [n, spacing] = [3 * side ** 2, 1 / (side - 1)];
    [this.positions, this.velocities, this.rhs] = [0, 1, 2].map(() => new Float64Array(n));
    this.pinned = [0, side - 1].flatMap((node) => [3 * node, 3 * node + 1, 3 * node + 2]);
    this.pattern = { rows: n, cols: n, rowIdx: [...Array(n).keys()], colIdx: [...Array(n).keys()] };
    for (let node = 0; node < side ** 2; node++) {
      const [i, j] = [node % side, Math.floor(node / side)];
      this.positions.set([i * spacing, j * spacing], 3 * node);
      if (i > 0) this.connect(node - 1, node, spacing);
      if (j > 0) this.connect(node - side, node, spacing);
      if (j > 0 && i > 0) this.connect(node - side - 1, node, Math.SQRT2 * spacing);
      if (j > 0 && i < side - 1) this.connect(node - side + 1, node, Math.SQRT2 * spacing);
    }
  }

  /** Adds a spring between two nodes, which changes the pattern. */
  connect(first: number, second: number, rest: number): void {
    const [from, to] = [3 * first, 3 * second];
    const unknowns = [from, from + 1, from + 2, to, to + 1, to + 2];
    for (const row of unknowns) this.pattern.rowIdx.push(...unknowns.map(() => row));
    for (const _ of unknowns) this.pattern.colIdx.push(...unknowns);
    this.#springs.push({ from, to, rest });
  }

  /** Fills `values` and `rhs` for the next step. */
  linearize(): void {
    if (this.values.length !== this.pattern.rowIdx.length) this.values = new Float64Array(this.pattern.rowIdx.length);
    const { positions: x, velocities: v, values, rhs, h } = this;
    const mass = (3 * DENSITY) / x.length;
    for (let k = 0; k < x.length; k++) rhs[k] = mass * (v[k] - (k % 3 === 2 ? h * GRAVITY : 0));
    values.fill(mass, 0, x.length);
    let at = x.length;
    for (const { from, to, rest } of this.#springs) {
      const along = (axis: number): number => x[to + axis] - x[from + axis];
      const length = Math.hypot(along(0), along(1), along(2));
      // A taut spring also resists being turned. Leaving that out for a slack one keeps the matrix definite.
      const taut = Math.max(0, 1 - rest / length);
      for (let r = 0; r < 3; r++) {
        const impulse = h * STIFFNESS * (1 - rest / length) * along(r);
        rhs[from + r] += impulse;
        rhs[to + r] -= impulse;
        for (let c = 0; c < 3; c++) {
          const entry = h * h * STIFFNESS * ((r === c ? taut : 0) + ((1 - taut) * (along(r) * along(c))) / length ** 2);
          values[at + 6 * r + c] = values[at + 6 * r + c + 21] = entry;
          values[at + 6 * r + c + 3] = values[at + 6 * r + c + 18] = -entry;
        }
      }
      at += 36;
    }
  }

  /** Moves the nodes by their new velocities. */
  advance(): void {
    for (let k = 0; k < this.positions.length; k++) this.positions[k] += this.h * this.velocities[k];
  }
}
