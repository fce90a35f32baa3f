"""The smallest eigenpairs by SciPy with CHOLMOD's factors, or by CuPy. bench/suites/eigs.ts drives it."""

import sys
import time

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


def shift_invert(k: int, tolerance: float) -> Pairs:
    A = matrices["A"]
    prepare(cholmod)
    inverse = linalg.LinearOperator(A.shape, matvec=cholmod.solve, dtype=np.float64)
    start = np.random.default_rng(1).uniform(-1, 1, A.shape[0])
    return linalg.eigsh(A, k, matrices.get("M"), sigma=0, OPinv=inverse, v0=start, tol=tolerance)


def eigsh(k: int, tolerance: float, ncv: int, limit: int | None = None) -> Pairs:
    xp.random.seed(1)
    return linalg.eigsh(matrices["A"], k, which="SA", ncv=ncv, tol=tolerance, maxiter=limit)


def lobpcg(k: int, tolerance: float, seconds: float, limit: int = 100_000) -> Pairs:
    A, deadline = matrices["A"], time.perf_counter() + seconds
    inverse = 1 / A.diagonal()

    def jacobi(R: Reals) -> Reals:
        if time.perf_counter() > deadline:
            raise TimeoutError
        return inverse[:, None] * R.reshape(len(inverse), -1)

    xp.random.seed(1)
    start = xp.random.uniform(-1, 1, (A.shape[0], k))
    M = linalg.LinearOperator(A.shape, matvec=jacobi, matmat=jacobi, dtype=np.float64)
    return linalg.lobpcg(A, start, M=M, tol=tolerance, maxiter=limit, largest=False)


def run(name: str, method: str, times: int, **settings: float) -> list[bool]:
    """Returns whether it has ended in time."""
    try:
        for _ in range(times):
            pairs[name] = {f.__name__: f for f in (shift_invert, eigsh, lobpcg)}[method](**settings)
    except TimeoutError:
        return [False]
    finally:
        if ON_GPU:
            xp.cuda.Device().synchronize()
    return [True]


def read(name: str) -> Reals:
    """The values, and then the vectors one after another."""
    values, vectors = (array.get() if ON_GPU else array for array in pairs[name])
    return np.concatenate([values, vectors.ravel(order="F")])


serve(load, run, read)
