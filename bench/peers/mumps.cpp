// Sequential MUMPS with its defaults, for factorizations.py. Its control structure differs between releases, so only
// code that is compiled against the installed headers can fill it.
#include <dmumps_c.h>
#include <zmumps_c.h>

#include <variant>

#define EXPORT extern "C" __attribute__((visibility("default")))

using Solver = std::variant<DMUMPS_STRUC_C, ZMUMPS_STRUC_C>;

enum Job { INITIALIZE = -1, RELEASE = -2, ANALYSE = 1, FACTOR = 2, SOLVE = 3 };

constexpr int USE_COMM_WORLD = -987654;

// INFOG(1) when delayed pivots have outgrown the integer or the real workspace.
constexpr int SHORT_OF_INTEGERS = -8, SHORT_OF_REALS = -9;

static void call(DMUMPS_STRUC_C &id) { dmumps_c(&id); }
static void call(ZMUMPS_STRUC_C &id) { zmumps_c(&id); }

// Returns INFOG(1), which is negative after an error.
template <class Id> static int run(Id &id, Job job) {
  id.job = job;
  call(id);
  return id.infog[0];
}

// `symmetry` is 0 for none, 1 for positive definite and 2 for symmetric. The triplets count from 1, and are not copied.
// `slack` is ICNTL(14), the percentage by which the workspace exceeds the estimate.
EXPORT Solver *mumps_create(int isComplex, int symmetry, int n, int entries, int *rows, int *cols, void *values,
                            int slack) {
  auto *solver = isComplex ? new Solver(ZMUMPS_STRUC_C{}) : new Solver(DMUMPS_STRUC_C{});
  std::visit(
      [&](auto &id) {
        id.par = 1;
        id.sym = symmetry;
        id.comm_fortran = USE_COMM_WORLD;
        run(id, INITIALIZE);
        for (int stream = 0; stream < 4; stream++) id.icntl[stream] = 0;
        id.icntl[13] = slack;
        id.n = n;
        id.nnz = entries;
        id.irn = rows;
        id.jcn = cols;
        id.a = static_cast<decltype(id.a)>(values);
      },
      *solver);
  return solver;
}

EXPORT int mumps_analyse(Solver *solver) {
  return std::visit([](auto &id) { return run(id, ANALYSE); }, *solver);
}

// Returns 1 if it needs more slack.
EXPORT int mumps_factor(Solver *solver) {
  const int status = std::visit([](auto &id) { return run(id, FACTOR); }, *solver);
  return status == SHORT_OF_INTEGERS || status == SHORT_OF_REALS ? 1 : status < 0 ? status : 0;
}

// Overwrites `count` right-hand sides, stored one after another, with the solutions.
EXPORT int mumps_solve(Solver *solver, void *vectors, int count) {
  return std::visit(
      [&](auto &id) {
        id.rhs = static_cast<decltype(id.rhs)>(vectors);
        id.nrhs = count;
        id.lrhs = id.n;
        return run(id, SOLVE);
      },
      *solver);
}

EXPORT void mumps_destroy(Solver *solver) {
  std::visit([](auto &id) { run(id, RELEASE); }, *solver);
  delete solver;
}
