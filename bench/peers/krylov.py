"""BiCGSTAB and GMRES with Jacobi in float64, by SciPy or CuPy as the argument says. bench/suites/krylov.ts drives it."""

import sys

import numpy as np

from channel import receive, serve

ON_GPU = sys.argv[1] == "CuPy"
if ON_GPU:
    import cupy as xp
    from cupyx.scipy.sparse import csr_matrix, linalg
else:
    import numpy as xp
    from scipy.sparse import csr_matrix, linalg

A = M = b = x = None
applications = 0


def has(method):
    return [hasattr(linalg, method)]


def load(rows, entries):
    global A, M, b
    row_ptr, col_idx = (xp.asarray(receive(length, np.int32)) for length in (rows + 1, entries))
    values, diagonal, b = (xp.asarray(receive(length, np.float64)) for length in (entries, rows, rows))
    inverse = 1 / diagonal

    def jacobi(r):
        global applications
        applications += 1
        return inverse * r

    A = csr_matrix((values, col_idx, row_ptr), shape=(rows, rows))
    M = linalg.LinearOperator((rows, rows), matvec=jacobi, dtype=np.float64)
    return [rows]


def run(method, iterations, restart, rtol, times):
    """Returns the iterations done. Neither library tells them, so they are counted by the uses of M."""
    global x, applications
    options = {"maxiter": iterations}
    if method == "gmres":  # CuPy's limit counts iterations, and SciPy's counts cycles.
        options = {"restart": restart, "maxiter": iterations if ON_GPU else iterations // restart}
    for _ in range(times):
        applications = 0
        x, _ = getattr(linalg, method)(A, b, rtol=rtol, atol=0.0, M=M, **options)
    if ON_GPU:
        xp.cuda.Device().synchronize()
    # GMRES uses M about once more for each cycle, so its count is rounded down to whole cycles.
    return [applications // restart * restart if method == "gmres" else applications // 2]


def read():
    return x.get() if ON_GPU else x


serve(has, load, run, read)
