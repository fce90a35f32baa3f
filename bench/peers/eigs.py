"""The smallest eigenpairs by SciPy with CHOLMOD's factors, or by CuPy. bench/suites/eigs.ts drives it."""

import sys

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from channel import receive, serve

ON_GPU = sys.argv[1] == "CuPy"
if ON_GPU:
    import cupy as xp
    from cupyx.scipy.sparse import csr_matrix, linalg
else:
    import numpy as xp
    from scipy.sparse import csr_matrix, linalg

    from factorizations import Cholmod, prepare

Reals = NDArray[np.float64]
Pairs = tuple[Reals, Reals]

matrices: dict[str, sp.csr_matrix] = {}
pairs: dict[str, Pairs] = {}
cholmod: "Cholmod"


def load(name: str, rows: int, entries: int) -> list[int]:
    global cholmod
    row_ptr, col_idx = (xp.asarray(receive(length, np.int32)) for length in (rows + 1, entries))
    matrix = csr_matrix((xp.asarray(receive(entries, np.float64)), col_idx, row_ptr), shape=(rows, rows))
    if name == "A":
        matrices.clear()
    if name == "A" and not ON_GPU:
        cholmod = Cholmod(matrix)
    matrices[name] = matrix
    return [rows]


def shift_invert(k: int, tolerance: float, limit: int | None) -> Pairs:
    A = matrices["A"]
    prepare(cholmod)
    inverse = linalg.LinearOperator(A.shape, matvec=cholmod.solve, dtype=np.float64)
    start = np.random.default_rng(1).uniform(-1, 1, A.shape[0])
    return linalg.eigsh(A, k, matrices.get("M"), sigma=0, OPinv=inverse, v0=start, tol=tolerance)


def eigsh(k: int, tolerance: float, limit: int | None, ncv: int | None = None) -> Pairs:
    xp.random.seed(1)
    return linalg.eigsh(matrices["A"], k, which="SA", ncv=ncv, tol=tolerance, maxiter=limit)


def lobpcg(k: int, tolerance: float, limit: int | None) -> Pairs:
    A = matrices["A"]
    inverse = 1 / A.diagonal()
    jacobi = linalg.LinearOperator(A.shape, matvec=lambda r: inverse * r.ravel(), matmat=lambda R: inverse[:, None] * R)
    xp.random.seed(1)
    start = xp.random.uniform(-1, 1, (A.shape[0], k))
    return linalg.lobpcg(A, start, M=jacobi, tol=tolerance, maxiter=limit or 10_000, largest=False)


def run(method: str, times: int, **settings: float | None) -> list[int]:
    for _ in range(times):
        pairs[method] = {f.__name__: f for f in (shift_invert, eigsh, lobpcg)}[method](**settings)
    if ON_GPU:
        xp.cuda.Device().synchronize()
    return [times]


def read(method: str) -> Reals:
    """The values, and then the vectors one after another."""
    values, vectors = (array.get() if ON_GPU else array for array in pairs[method])
    return np.concatenate([values, vectors.ravel(order="F")])


if __name__ == "__main__":
    serve(load, run, read)
