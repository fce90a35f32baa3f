/**
 * The commands that every back end runs. They are plain data, and they are trusted: the layers above have checked
 * sizes, types and ownership. All vectors of one command have one type, and one length unless it says otherwise.
 * Elementwise commands allow the output to be one of the inputs.
 */
import type { Complex } from '../matrix/dtype.js';
import type { Block, Resident, Slot, Span } from './storage.js';

/** sign · numerator / denominator, worked out in double precision when the command runs. */
export interface Ratio {
  readonly sign: 1 | -1;
  readonly numerator: Slot;
  readonly denominator?: Slot;
}

/**
 * A kernel rounds a coefficient to the vectors' type, and only then looks at it, so that a number and a slot
 * that holds it give the same bits. A term whose coefficient is zero is never read.
 */
export type Coefficient = number | Complex | Ratio;

/** A real diagonal matrix: a vector, of which only the real parts count, or one number for all rows. */
export type Weight = Span | number;

/** out = value */
export interface Fill {
  readonly kind: 'fill';
  readonly out: Span;
  readonly value: Coefficient;
}

/** out = x, bit for bit. */
export interface Copy {
  readonly kind: 'copy';
  readonly out: Span;
  readonly x: Span;
}

/** out = αx + βy + γz, and sums over the new out. */
export interface Combine {
  readonly kind: 'combine';
  readonly out: Span;
  readonly alpha: Coefficient;
  readonly x: Span;
  readonly beta: Coefficient;
  readonly y: Span;
  /** Added last. */
  readonly third?: { readonly gamma: Coefficient; readonly z: Span };
  /** Σ|outᵢ|², and if `weighted` is given, Σ wᵢ|outᵢ|². */
  readonly squares?: { readonly plain: Slot; readonly weighted?: Slot; readonly weight?: Weight };
  /** Σ conj(withᵢ) outᵢ, where `with` is not out. */
  readonly dot?: { readonly with: Span; readonly into: Slot };
}

/** x += αp, then p = w∘z + βp. The three vectors differ, and both are read whatever α and β are. */
export interface Advance {
  readonly kind: 'advance';
  readonly x: Span;
  readonly alpha: Coefficient;
  readonly p: Span;
  readonly beta: Coefficient;
  readonly z: Span;
  readonly weight: Weight;
}

/** outᵢ = xᵢ · yᵢ */
export interface Multiply {
  readonly kind: 'multiply';
  readonly out: Span;
  readonly x: Span;
  readonly y: Span;
}

/** into = Σ conj(xᵢ) yᵢ. Short runs are summed in the vectors' precision, and the runs in double. */
export interface Dot {
  readonly kind: 'dot';
  readonly x: Span;
  readonly y: Span;
  readonly into: Slot;
}

/**
 * A sum or a norm of x, in double precision throughout. The norms use the complex modulus, and neither overflow
 * nor underflow where the result is in range. A NaN in x gives NaN. An empty vector gives 0.
 */
export interface Reduce {
  readonly kind: 'reduce';
  readonly reduction: 'sum' | 'norm1' | 'norm2' | 'normInf';
  readonly x: Span;
  readonly into: Slot;
}

/** The part of a BSR matrix that a product uses. The arrays hold 32-bit indices from 0. */
export interface Selection {
  /** The block rows to compute, ascending. Without it, all of them. */
  readonly mask?: { readonly rows: Block; readonly count: number };
  /** For every block row, its first block and the one after its last. Without it, whole rows. */
  readonly ranges?: { readonly start: Block; readonly end: Block };
}

export type Transposition = 'transpose' | 'conjugate';

/** y = α·op(A)·x + βy, where x and y differ. α = 0 reads neither A nor x. */
export interface Product {
  readonly kind: 'product';
  readonly matrix: Resident;
  readonly x: Span;
  readonly y: Span;
  readonly alpha: Coefficient;
  readonly beta: Coefficient;
  readonly transpose?: Transposition;
  /** x and y hold this many vectors each, one after another. Default 1. */
  readonly columns?: number;
  /** β multiplies this vector in place of y, which is then only written. For a real type and one column, without a selection. */
  readonly from?: Span;
  /** A step of relaxation: y = x + w∘(αAx + β·from). A is square and untransposed, α is not zero, and `from` is given. */
  readonly smoothing?: Weight;
  /** For BSR, untransposed. Rows outside the mask keep their bits. */
  readonly selection?: Selection;
  /** Receives Σ conj(uᵢ) yᵢ of the new y, where u is `dotWith`, or else x. For one column, without a selection. */
  readonly dot?: Slot;
  readonly dotWith?: Span;
  /** Receives Σ|yᵢ|², on the same terms. */
  readonly square?: Slot;
}

/**
 * Raises two slots, which hold no negative number, to the largest backward error of a row of r = b − Ax, where a row
 * with rᵢ = 0 has none. Only a device with double precision has them.
 */
interface BackwardErrors {
  /** Holds ‖x‖∞. */
  readonly xLargest: Slot;
  /** |rᵢ| / (‖row i‖₁·‖x‖∞ + |bᵢ|) */
  readonly normwise: Slot;
  /** |rᵢ| / (|A||x| + |b|)ᵢ, where each |xⱼ| is taken to be larger by `UNDERFLOW`. */
  readonly componentwise: Slot;
  /** Rows where it is not zero are left out. */
  readonly except?: Span;
}

/** Near the end of a type's range, an entry of x has lost digits that no solver can restore. */
export const UNDERFLOW = { single: 2 ** -103, double: 2 ** -970 };

/** out = scale · (b − Ax), in double precision until the result is stored. The scale is real. */
export interface Residual {
  readonly kind: 'residual';
  readonly matrix: Resident;
  readonly x: Span;
  readonly b: Span;
  readonly scale: Slot;
  readonly out: Span;
  /** Receives how far |outᵢ| exceeds rounding, which is |scale|·`ROUNDINGS`·ε·(|A||x| + |b|)ᵢ, or 0. As `errors`. */
  readonly excess?: Span;
  readonly errors?: BackwardErrors;
}

/** outᵢ = 1 / Aᵢᵢ for a square matrix. Where Aᵢᵢ is zero or not stored, the result is not finite. */
export interface InverseDiagonal {
  readonly kind: 'inverseDiagonal';
  /** 1 / |Aᵢᵢ| instead. For a real, positive entry the two have the same value. */
  readonly absolute?: boolean;
  readonly matrix: Resident;
  readonly out: Span;
}

/** Factors of a square matrix, from a back end's `factorizations`. */
export interface DeviceFactors {
  /** The device memory that they hold. */
  readonly bytes: number;
  dispose(): void;
}

/**
 * xₖ = op(A)⁻¹bₖ by substitution, as one block and without refinement. What overflows becomes zero. The vectors may have
 * either precision, and xₖ may be bₖ. Only a back end that has `factorizations` runs this.
 */
export interface Substitute {
  readonly kind: 'substitute';
  readonly factors: DeviceFactors;
  readonly bs: readonly Span[];
  readonly xs: readonly Span[];
  readonly transpose?: Transposition;
}

/** `size` vectors in one block, `stride` values apart. The stride is a whole number of 16 bytes. */
export interface Basis extends Span {
  readonly size: number;
  readonly stride: number;
}

/** Vector number `index` of the basis becomes αx, and `scaled.out`, which is not x, becomes w∘αx. */
export interface Append {
  readonly kind: 'append';
  readonly basis: Basis;
  /** Holds a whole number. If the basis has no such vector, the command does nothing. */
  readonly index: Slot;
  readonly alpha: Coefficient;
  readonly x: Span;
  readonly scaled?: { readonly out: Span; readonly weight: Weight };
}

/** Consecutive slots, one for each vector of a basis: those from `table` + row · basis.size on. Without `row`, 0. */
export interface Coordinates {
  readonly table: Slot;
  readonly row?: Slot;
}

/**
 * A pass of classical Gram-Schmidt over the first `count` vectors vⱼ of a basis, which reads each of them from
 * memory once. First w −= Σ subtractⱼ·vⱼ, with coefficients rounded to the type. Then, of the new w, projectⱼ = vⱼᴴw.
 * With a count of zero, the command does nothing at all.
 */
export interface Orthogonalize {
  readonly kind: 'orthogonalize';
  readonly basis: Basis;
  readonly count: Slot;
  readonly w: Span;
  readonly subtract?: Coordinates;
  /** With `subtract`: receives Σ|wᵢ|² of the new w. */
  readonly square?: Slot;
  /** Other slots than those of `subtract`. */
  readonly project?: Coordinates;
  /** With `project`: into = Σ conj(aⱼ)·projectⱼ, where a is the slots from `against` on, or else project itself. */
  readonly summary?: { readonly into: Slot; readonly against?: Slot };
}

/** A real column-major grid of at least 3 by 3 cells: (i, j) is at i + ld·j. The last column may lack its padding. */
export interface Grid {
  readonly x: Span;
  readonly rhs: Span;
  readonly rows: number;
  readonly cols: number;
  readonly ld: number;
  /** As long as x. What it holds before and after a command does not matter, unless the command says so. */
  readonly scratch: Span;
}

/**
 * Sweeps of weighted Jacobi, which leave their result in x. A sweep sets each interior cell to x + ω·defect, where
 * defect = rhs − (x − ¼·((above + below) + (left + right))). Both kernels give the same bits.
 */
export interface Relax extends Grid {
  readonly kind: 'relax';
  readonly omega: number;
  readonly sweeps: number;
  readonly kernel: 'simple' | 'fused';
}

/** Sets all of scratch: the defect in interior cells, and zero elsewhere. */
export interface Defect extends Grid {
  readonly kind: 'defect';
}

/**
 * Arithmetic on slots. `add`, `subtract`, `multiply`, `divide`, `negate`, `conjugate`, `copy` and `store` are complex,
 * but use real arithmetic when no operand has an imaginary part. The others look at real parts only, and write no
 * imaginary part.
 */
export type ScalarOp =
  | { readonly op: 'set'; readonly into: Slot; readonly value: Complex }
  | { readonly op: 'copy' | 'negate' | 'conjugate' | 'sqrt' | 'increment'; readonly into: Slot; readonly a: Slot }
  | {
      readonly op: 'add' | 'subtract' | 'multiply' | 'divide' | 'max';
      readonly into: Slot;
      readonly a: Slot;
      readonly b: Slot;
    }
  /** 2^−e, where e is the binary exponent of a (its exponent field, less the bias), clamped to ±limit. */
  | { readonly op: 'unitScale'; readonly into: Slot; readonly a: Slot; readonly limit: number }
  /** Treats `into` as the start of `capacity` doubles, and writes a at position b mod capacity. */
  | { readonly op: 'log'; readonly into: Slot; readonly a: Slot; readonly b: Slot; readonly capacity: number }
  /** Treats `into` as the first of many slots, and copies a to number b of them. */
  | { readonly op: 'store'; readonly into: Slot; readonly a: Slot; readonly b: Slot }
  /** The stop tests set `into` to `code` if it is still zero and a ≤ b; a is not above 0; a is not finite. */
  | { readonly op: 'stopAtMost'; readonly into: Slot; readonly a: Slot; readonly b: Slot; readonly code: number }
  | {
      readonly op: 'stopUnlessPositive' | 'stopUnlessFinite';
      readonly into: Slot;
      readonly a: Slot;
      readonly code: number;
    };

/** Runs its operations in order. A back end may run them at the end of the kernel before. */
export interface Scalars {
  readonly kind: 'scalars';
  readonly ops: readonly ScalarOp[];
}

export type Command =
  | Fill
  | Copy
  | Combine
  | Advance
  | Multiply
  | Dot
  | Reduce
  | Product
  | Residual
  | InverseDiagonal
  | Substitute
  | Append
  | Orthogonalize
  | Relax
  | Defect
  | Scalars;
