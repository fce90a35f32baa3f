/** The help of the whole program. A test holds it to the commands that there are. */
export const OVERVIEW = `Usage: sparsolve <command> [options]

Sparse linear algebra and solvers, on CUDA, WebGPU and the CPU.

Commands:
  solve <matrix>            solve Ax = b
  eigs <matrix>             find eigenvalues, modes and frequencies
  multiply <matrix>         compute alpha A x + beta y
  relax                     sweep a grid with weighted Jacobi
  info <matrix>             describe a matrix
  convert <input> <output>  write a matrix or a vector in another format
  bench <kernel>            time solves and kernels
  devices                   list the GPUs and the CPU

Options:
  -h, --help                show this help, or that of a command
  -V, --version             show the version

A matrix is a file (Matrix Market, Harwell-Boeing, .npz, .npy, .mat, a
SuiteSparse .tar.gz, or an export of PETSc, hypre, Abaqus or AmgX) or a gallery
name: laplacian2d:N, diffusion3d:N, mesh2d:N and others.
Every command takes --json.

Examples:
  sparsolve solve laplacian2d:512
  sparsolve solve stiffness.mtx.gz --rhs load.csv --out x.npy
  sparsolve eigs K.mtx --mass M.mtx -k 10 --out modes.npy
  mpirun -n 4 sparsolve solve laplacian3d:200 --mpi
  sparsolve info A.npz --spy pattern.png
  sparsolve convert arc130.rua A.mtx
  sparsolve solve --help
`;
