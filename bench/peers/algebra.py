"""SciPy's sparse product, and its conversion of triplets to CSR, for suites/algebra.ts."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from channel import receive, serve

state = {}


def load_product(rows, entries):
    row_ptr, col_idx = receive(rows + 1, np.int32), receive(entries, np.int32)
    A = csr_array((receive(entries, np.float64), col_idx, row_ptr), shape=(rows, rows))
    state["work"] = lambda: A @ A  # Its rows are left unsorted.
    return [0]


def load_triplets(rows, entries):
    row_idx, col_idx = receive(entries, np.int32), receive(entries, np.int32)
    triplets = coo_array((receive(entries, np.float64), (row_idx, col_idx)), shape=(rows, rows))
    state["work"] = triplets.tocsr
    return [0]


def run(times):
    for _ in range(times):
        state["work"]()
    return [0]


def apply(rows):
    """The result times a vector, by which it is checked."""
    return state["work"]() @ receive(rows, np.float64)


serve(load_product, load_triplets, run, apply)
