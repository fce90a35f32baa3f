"""The solutions of the generated systems, against which errors are measured.

usage: reference.py FOLDER NAME...

Reads NAME.npz and NAME.b.npy, and writes NAME.x.npy.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from factorizations import Array, suitesparse

# Each step gains the digits that the factors have, which are eight or more on these systems.
STEPS = 4


def refined(A: sp.csr_array, b: Array) -> Array:
    """Iterative refinement, with x and the residual in long double."""
    peer, _ = suitesparse(A)
    wide = np.clongdouble if np.iscomplexobj(b) else np.longdouble
    wide_A, x = A.astype(wide), np.zeros(len(b), wide)
    for _ in range(STEPS):
        x += peer.solve((b - wide_A @ x).astype(b.dtype))
    return x.astype(b.dtype)


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    for name in names:
        stem = Path(folder, name)
        np.save(f"{stem}.x.npy", refined(sp.csr_array(sp.load_npz(f"{stem}.npz")), np.load(f"{stem}.b.npy")))
