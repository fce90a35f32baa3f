"""SuiteSparse and MUMPS on one system after another. direct.ts drives it."""

import numpy as np
import scipy.sparse as sp

from channel import receive, serve
from factorizations import Array, Cholmod, Mumps, Peer, Structure, prepare, suitesparse

A: sp.csr_array
structure: Structure
peers: dict[str, Peer] = {}
# The right-hand sides by their number, and the last solutions by that and the peer.
sides: dict[int, Array] = {}
solutions: dict[tuple[str, int], Array] = {}


def load(rows: int, entries: int, dtype: str) -> list[int]:
    """Chooses SuiteSparse's solver, which also warms it up. Returns the entries of L, or 0 if it is UMFPACK."""
    global A, structure
    for held in (peers, sides, solutions):
        held.clear()
    row_ptr, col_idx = (receive(length, np.int32) for length in (rows + 1, entries))
    A = sp.csr_array((receive(entries, dtype), col_idx, row_ptr), shape=(rows, rows))
    chosen, structure = suitesparse(A)
    peers["SuiteSparse"] = chosen
    return [chosen.entries() if isinstance(chosen, Cholmod) else 0]


def load_sides(count: int) -> list[int]:
    b = receive(count * A.shape[0], A.dtype)
    sides[count] = b if count == 1 else b.reshape((-1, count), order="F")
    return [count]


def add_mumps(library: str) -> list[int]:
    """A matrix that is not definite is factored once, to find the workspace that its delayed pivots need."""
    peers["MUMPS"] = Mumps(A, structure, library)
    if structure != "definite":
        prepare(peers["MUMPS"])
    return [1]


def run(peer: str, count: int, afresh: bool, times: int) -> list[int]:
    for _ in range(times):
        if afresh:
            prepare(peers[peer])
        solutions[peer, count] = peers[peer].solve(sides[count])
    return [times]


def read(peer: str, count: int) -> Array:
    return solutions[peer, count].ravel(order="F").view(np.float64)


serve(load, load_sides, add_mumps, run, read)
