"""CHOLMOD, UMFPACK and MUMPS behind one interface.

A peer is made from a matrix, which it converts to its own storage: that is never timed. `analyse` and `factor` then
start afresh at each call.
"""

import ctypes
import time
import warnings
from typing import Literal, Protocol

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sksparse.cholmod import CholeskyFactor, CholmodNotPositiveDefiniteError
from sksparse.umfpack import UMFControl, UMFFactor

Array = NDArray[np.float64] | NDArray[np.complex128]
Structure = Literal["general", "definite", "symmetric"]

# METIS takes about ten times as long as AMD, so it is tried only where UMFPACK's factors took longer than that.
METIS_OVER_AMD = 15

# A penalty of 1e30 makes their rough estimates call a matrix nearly singular. The error in x is checked instead.
warnings.filterwarnings("ignore", message=".*nearly singular")


class Peer(Protocol):
    def analyse(self) -> None: ...

    def factor(self) -> None: ...

    def solve(self, b: Array) -> Array:
        """Takes a vector, or a block of them in Fortran's order."""
        ...


class Cholmod:
    """Its default ordering tries AMD, and METIS too where AMD leaves much work."""

    def __init__(self, A: sp.csr_array) -> None:
        self.upper = sp.triu(A, format="csc")

    def analyse(self) -> None:
        self.factors = CholeskyFactor(self.upper, lower=False, order="default")

    def factor(self) -> None:
        self.factors.factorize(self.upper, ldl=False)

    def solve(self, b: Array) -> Array:
        return self.factors.solve(b)

    def entries(self) -> int:
        """Of L, without the zeros that pad its supernodes."""
        return int(self.factors.colcount.sum(dtype=np.int64))


class Umfpack:
    def __init__(self, A: sp.csr_array, ordering: Literal["amd", "cholmod"]) -> None:
        self.A = A.tocsc()
        self.control = UMFControl(ordering_method=ordering, print_level=0)

    def analyse(self) -> None:
        self.factors = UMFFactor(self.A, control=self.control)

    def factor(self) -> None:
        self.factors.factorize(self.A)

    def solve(self, b: Array) -> Array:
        return self.factors.solve(b)


class Mumps:
    """Through mumps.cpp. The slack that a factorization turns out to need is kept for the next one."""

    def __init__(self, A: sp.csr_array, structure: Structure, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.library.mumps_create.restype = ctypes.c_void_p
        self.symmetry = ["general", "definite", "symmetric"].index(structure)
        self.triplets = A.tocoo() if structure == "general" else sp.triu(A, format="coo")
        self.rows, self.cols = ((index + 1).astype(np.int32) for index in self.triplets.coords)
        self.slack = 20
        self.handle: ctypes.c_void_p | None = None

    def __del__(self) -> None:
        self.release()

    def release(self) -> None:
        if self.handle:
            self.library.mumps_destroy(self.handle)

    def analyse(self) -> None:
        self.release()
        values, size = self.triplets.data, self.triplets.shape[0]
        arrays = (array.ctypes for array in (self.rows, self.cols, values))
        kind = (np.iscomplexobj(values), self.symmetry)
        self.handle = ctypes.c_void_p(self.library.mumps_create(*kind, size, len(values), *arrays, self.slack))
        self.check(self.library.mumps_analyse(self.handle))

    def factor(self) -> None:
        while self.check(self.library.mumps_factor(self.handle)):
            self.slack *= 2
            self.analyse()

    def solve(self, b: Array) -> Array:
        x = np.array(b, order="F")
        self.check(self.library.mumps_solve(self.handle, x.ctypes, x.size // len(x)))
        return x

    @staticmethod
    def check(status: int) -> int:
        if status < 0:
            raise RuntimeError(f"MUMPS ended with INFOG(1) = {status}")
        return status


def is_symmetric(A: sp.csr_array) -> bool:
    """Entry by entry, to within rounding beside the smaller of the two rows' largest entries."""
    largest = abs(A).max(axis=1).toarray().ravel()
    difference = abs(A - A.T).tocoo()
    rows, cols = difference.coords
    return bool(np.all(difference.data <= 100 * np.finfo(float).eps * np.minimum(largest[rows], largest[cols])))


def prepare(peer: Peer) -> tuple[float, float]:
    """Analyses and factors, and returns the seconds of each."""
    began = time.perf_counter()
    peer.analyse()
    analysed = time.perf_counter()
    peer.factor()
    return analysed - began, time.perf_counter() - analysed


def fastest_umfpack(A: sp.csr_array) -> Umfpack:
    """With its default ordering, or with CHOLMOD's choice of AMD and METIS if that turns out faster."""
    default = Umfpack(A, "amd")
    analysis, factors = prepare(default)
    if factors < METIS_OVER_AMD * analysis:
        return default
    other = Umfpack(A, "cholmod")
    return other if sum(prepare(other)) < analysis + factors else default


def suitesparse(A: sp.csr_array) -> tuple[Cholmod | Umfpack, Structure]:
    """CHOLMOD if it can factor A, and otherwise UMFPACK. The peer comes back factored."""
    structure: Structure = "symmetric" if is_symmetric(A) else "general"
    if structure == "symmetric" and not np.iscomplexobj(A.data) and np.all(A.diagonal() > 0):
        try:
            cholmod = Cholmod(A)
            prepare(cholmod)
            return cholmod, "definite"
        except CholmodNotPositiveDefiniteError:
            pass
    return fastest_umfpack(A), structure
