"""Exchanges files with the tests: `write FOLDER` saves samples, and `read FOLDER` loads every file there.

Both print, for each file, its shape and the bits of its real and imaginary parts, column after column.
"""

import json
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp


def describe(matrix):
    if sp.issparse(matrix):
        # Converting to an array adds to zeros, which would lose the sign of a negative zero.
        entries = matrix.tocoo()
        matrix = np.zeros(matrix.shape, matrix.dtype)
        matrix[entries.coords] = entries.data
    values = np.asarray(matrix).ravel(order="F").astype("<c16")
    return {"shape": matrix.shape, "bits": values.tobytes().hex()}


def load(path):
    if ".mtx" in path.suffixes:
        return scipy.io.mmread(path)
    if path.suffix == ".npz":
        return sp.load_npz(path)
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".mat":
        variables = scipy.io.loadmat(path)
        return variables["x" if "vector" in path.name else "A"]
    if path.suffix == ".rb":
        return scipy.io.hb_read(path)
    delimiter = "," if path.suffix == ".csv" else None
    return np.loadtxt(path, complex if path.name.startswith("c") else float, delimiter=delimiter, ndmin=2)


def saver(others, **options):
    return lambda path, matrix: scipy.io.savemat(path, {**others, "K": matrix}, **options)


def samples():
    """Yields a file name, a function that saves a matrix under it, and the matrix."""
    random = np.random.default_rng(1)
    real = np.where(random.random((6, 6)) < 0.5, random.standard_normal((6, 6)), 0)
    wide = real[:4] * 10.0 ** random.integers(-200, 200, (4, 6))
    complex_ = real + 1j * real[::-1]
    for kind in ["csr", "csc", "coo", "bsr", "dia"]:
        for name, array in [("f8", wide), ("c8", complex_.astype("c8")), ("i2", (100 * real).astype("i2"))]:
            yield f"{kind}-{name}.npz", sp.save_npz, sp.coo_array(array).asformat(kind)
    yield "bsr-square.npz", sp.save_npz, sp.bsr_matrix(real, blocksize=(3, 3))
    yield "bsr-transposed.npz", sp.save_npz, sp.bsr_matrix(wide, blocksize=(2, 3)).T
    blocks = sp.bsr_matrix(real, blocksize=(2, 2))
    blocks.data = np.asfortranarray(blocks.data)
    yield "bsr-fortran.npz", sp.save_npz, blocks
    yield "dia-fortran.npz", sp.save_npz, sp.dia_array((np.asfortranarray(real[:3, :5]), [-1, 0, 4]), shape=(4, 6))
    yield "coo-vector.npz", sp.save_npz, sp.coo_array(real[0])
    yield "csr-vector.npz", sp.save_npz, sp.csr_array(real[0])
    yield "one-array.npz", np.savez_compressed, wide
    for code in ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", ">i8", "u8", "f2", ">f4", "c8", ">c16"]:
        yield f"{np.dtype(code).name}.npy", np.save, (100 * (abs(real) if "u" in code else real)).astype(code)
    yield "extremes.npy", np.save, np.array([-(2**63), 2**53 + 1, 2**53 + 3, 2**63 - 1])
    matrices = {
        "general": wide,
        "symmetric": real + real.T,
        "skew": np.tril(real + 9, -1) - np.tril(real + 9, -1).T,
        "hermitian": complex_ + complex_.conj().T + 9j * (np.tri(6) - np.tri(6).T),
        "unsigned": abs(100 * real).astype("u4"),
    }
    for name, array in matrices.items():
        yield f"{name}-array.mtx", scipy.io.mmwrite, array
        yield f"{name}-sparse.mtx", scipy.io.mmwrite, sp.coo_array(array)
    for name, array in [("f8", wide), ("c16", complex_), ("i2", (100 * real).astype("i2")), ("bool", real > 0)]:
        for form, matrix in [("dense", array), ("sparse", sp.csc_array(array))]:
            yield f"{name}-{form}-4.mat", saver({"note": "text"}, format="4"), matrix
            yield f"{name}-{form}-6.mat", saver({"note": "text", "n": 6, "cube": np.ones((2, 2, 2))}), matrix
            yield f"{name}-{form}-7.mat", saver({"cells": np.array(["a", 1], object)}, do_compression=True), matrix
    yield "single.mat", saver({}), complex_.astype("c8")
    yield "row.mat", saver({}), real[0]
    yield "nested.mat", lambda path, A: scipy.io.savemat(path, {"s": {"t": "text", "u": {"K": A}}}), sp.csc_array(wide)
    yield "scipy.rua", scipy.io.hb_write, sp.csc_array(wide)
    yield "real.txt", np.savetxt, wide
    yield "complex.txt", np.savetxt, complex_
    yield "headed.csv", lambda path, array: np.savetxt(path, array, delimiter=",", header="b"), wide[0]


def main(action, folder):
    if action == "read":
        return {path.name: describe(load(path)) for path in folder.iterdir()}
    described = {}
    for name, save, matrix in samples():
        save(str(folder / name), matrix)
        described[name] = describe(matrix)
    return described


print(json.dumps(main(sys.argv[1], Path(sys.argv[2]))))
