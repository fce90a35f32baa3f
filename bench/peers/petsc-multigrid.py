"""CG with hypre's BoomerAMG or with GAMG, through PETSc, from x = 0. bench/peers/petsc-multigrid.ts drives it.

  petsc-multigrid.py KIND FOLDER                   one process, which answers the requests of channel.py
  petsc-multigrid.py KIND FOLDER RTOL BUDGET_MS    any number of ranks, which solve until the time is spent and print JSON

The folder holds the raw arrays rowPtr, colIdx, values and b, and receives x. Each rank takes an equal share of the rows.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from petsc4py import PETSc

from channel import serve

SETTINGS = {
    # HMIS, extended+i interpolation with four entries a row, and one level of aggressive coarsening.
    "BoomerAMG": {
        "pc_type": "hypre",
        "pc_hypre_type": "boomeramg",
        "pc_hypre_boomeramg_coarsen_type": "HMIS",
        "pc_hypre_boomeramg_interp_type": "ext+i",
        "pc_hypre_boomeramg_P_max": 4,
        "pc_hypre_boomeramg_agg_nl": 1,
    },
    "GAMG": {"pc_type": "gamg"},
}

kind, folder = sys.argv[1], Path(sys.argv[2])
world = PETSc.COMM_WORLD
for name, value in {"ksp_type": "cg", "ksp_norm_type": "unpreconditioned", **SETTINGS[kind]}.items():
    PETSc.Options()[name] = value


def mapped(name, dtype, mode="r"):
    return np.memmap(folder / name, dtype, mode)


rows = len(mapped("b", np.float64))
first, end = (rows * rank // world.size for rank in (world.rank, world.rank + 1))
starts = np.array(mapped("rowPtr", np.int32)[first : end + 1])
own = slice(starts[0], starts[-1])
arrays = (starts - starts[0], np.array(mapped("colIdx", np.int32)[own]), np.array(mapped("values", np.float64)[own]))
share = (end - first, rows)
b = PETSc.Vec().createWithArray(np.array(mapped("b", np.float64)[first:end]), share)
x = b.duplicate()


def now():
    world.barrier()
    return 1000 * time.perf_counter()


def run(rtol):
    """From the arrays to x. Returns the iterations, and the ms of the set-up and of the solve."""
    began = now()
    A = PETSc.Mat().createAIJ((share, share), csr=arrays)
    A.setOption(PETSc.Mat.Option.SPD, True)
    solver = PETSc.KSP().create()
    solver.setOperators(A)
    solver.setFromOptions()
    solver.setTolerances(rtol=rtol, atol=0)
    solver.setUp()
    ready = now()
    solver.solve(b, x)
    result = [solver.getIterationNumber(), ready - began, now() - ready]
    solver.destroy()
    A.destroy()
    return result


def read():
    return x.array


def repeat(rtol, budget_ms):
    runs = []
    if budget_ms > 0:
        run(rtol)
    # The slowest rank counts, so that they all stop together.
    spent = b.duplicate()
    spent.set(0)
    while not runs or spent.max()[1] < budget_ms:
        runs.append(run(rtol))
        spent.shift(sum(runs[-1][1:]))
    mapped("x", np.float64, "r+")[first:end] = x.array
    iterations, setups, solves = zip(*runs)
    if world.rank == 0:
        print(json.dumps({"iterations": iterations[0], "setupMs": np.median(setups), "solveMs": solves}))


if len(sys.argv) > 3:
    repeat(*map(float, sys.argv[3:]))
else:
    serve(run, read)
