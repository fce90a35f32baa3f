"""CG with PyAMG's smoothed aggregation, as it comes. bench/suites/multigrid.ts drives it."""

import time

import numpy as np
import pyamg
from scipy.sparse import csr_array, linalg

from channel import receive, serve

A = b = x = None


def load(rows, entries):
    global A, b
    row_ptr, col_idx = (receive(length, np.int32) for length in (rows + 1, entries))
    values, b = (receive(length, np.float64) for length in (entries, rows))
    A = csr_array((values, col_idx, row_ptr), shape=(rows, rows))
    return [rows]


def run(rtol):
    """Returns the iterations, the set-up time in ms, and the operator complexity."""
    global x
    np.random.seed(0)
    began = time.perf_counter()
    # A fresh view, because PyAMG leaves its estimates of eigenvalues on the matrix, and a second set-up would use them.
    levels = pyamg.smoothed_aggregation_solver(csr_array((A.data, A.indices, A.indptr), shape=A.shape))
    setup = time.perf_counter() - began
    steps = []
    x, _ = linalg.cg(A, b, rtol=rtol, atol=0.0, M=levels.aspreconditioner(), callback=steps.append)
    return [len(steps), 1000 * setup, levels.operator_complexity()]


def read():
    return x


serve(load, run, read)
