"""FGMRES(100) with PETSc's block triangular Schur preconditioner, from x = 0. petsc-fieldsplit.ts drives it.

usage: petsc-fieldsplit.py FOLDER STAND_IN AGGRESSIVE_LEVELS

The folder holds the raw arrays rowPtr, colIdx, values and b. BoomerAMG stands for the inverse of the first block. STAND_IN
is what is applied of B·diag(K)⁻¹·Bᵀ: its `diagonal`, or `multigrid`.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from petsc4py import PETSc

from channel import serve

BOOMERAMG = {
    "pc_type": "hypre",
    "pc_hypre_boomeramg_coarsen_type": "HMIS",
    "pc_hypre_boomeramg_interp_type": "ext+i",
    "pc_hypre_boomeramg_P_max": 4,
    "pc_hypre_boomeramg_agg_nl": int(sys.argv[3]),
}

folder, stand_in = Path(sys.argv[1]), sys.argv[2]
blocks = {"fieldsplit_0_": BOOMERAMG, "fieldsplit_1_": BOOMERAMG if stand_in == "multigrid" else {"pc_type": "jacobi"}}
settings = {
    "ksp_type": "fgmres",
    "ksp_gmres_restart": 100,
    "ksp_max_it": 1000,
    "pc_type": "fieldsplit",
    "pc_fieldsplit_type": "schur",
    "pc_fieldsplit_detect_saddle_point": True,
    "pc_fieldsplit_schur_fact_type": "upper",
    "pc_fieldsplit_schur_precondition": "selfp",
    **{prefix + name: value for prefix, own in blocks.items() for name, value in {"ksp_type": "preonly", **own}.items()},
}
for name, value in settings.items():
    PETSc.Options()[name] = value

starts, columns = (np.fromfile(folder / name, np.int32) for name in ("rowPtr", "colIdx"))
given = sp.csr_array((np.fromfile(folder / "values"), columns, starts))

# The norm of the residual must see both blocks, so the constraints are brought to the size of the rest. That is not timed.
is_constraint = given.diagonal() == 0
sizes = abs(given).max(axis=1).toarray().ravel()
units = np.where(is_constraint, np.median(given.diagonal()[~is_constraint]) / np.median(sizes[is_constraint]), 1.0)
values = given.data * np.repeat(units, np.diff(starts)) * units[columns]
b = PETSc.Vec().createWithArray(np.fromfile(folder / "b") * units)
x = b.duplicate()


def run(rtol: float) -> list[int]:
    """From the arrays to x. Returns the iterations."""
    A = PETSc.Mat().createAIJ(given.shape, csr=(starts, columns, values))
    solver = PETSc.KSP().create()
    solver.setOperators(A)
    solver.setFromOptions()
    solver.setTolerances(rtol=rtol, atol=0)
    solver.solve(b, x)
    iterations = solver.getIterationNumber()
    solver.destroy()
    A.destroy()
    return [iterations]


def read() -> NDArray[np.float64]:
    return x.array * units


serve(run, read)
