// A frame of a simulation in Eigen, on one thread: setFromTriplets, and then CG with Jacobi from a guess, or a
// Cholesky factorization that keeps its analysis.
// The problem's rowPtr holds the row of each triplet, blockSize their number, mask the unknowns that are held at zero,
// and output the guess.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseCore>
#include <vector>

#include "peer.h"

using Vector = Eigen::VectorXd;
using Given = Eigen::Map<const Vector>;

// A is symmetric. Eigen's manual gives both triangles, by rows, as the fastest choice for CG.
struct ByCg {
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver;

  Convergence solve(const Matrix& A, const Vector& b, const Vector& guess, double rtol, Vector& x) {
    x = solver.setTolerance(rtol).compute(A).solveWithGuess(b, guess);
    // Eigen does not count the iteration that converges.
    return {double(solver.iterations() + 1), solver.error()};
  }
};

struct ByCholesky {
  using Matrix = Eigen::SparseMatrix<double>;
  Eigen::SimplicialLLT<Matrix> solver;
  bool isAnalysed = false;

  Convergence solve(const Matrix& A, const Vector& b, const Vector&, double, Vector& x) {
    if (!isAnalysed) solver.analyzePattern(A);
    isAnalysed = true;
    solver.factorize(A);
    x = solver.solve(b);
    return {};
  }
};

template <class Method>
class Frame : public Peer {
  using Matrix = typename Method::Matrix;

 public:
  explicit Frame(const Problem& problem) : A_(problem.rows, problem.cols) { Frame::reset(problem); }

  void reset(const Problem& problem) override {
    const double* values = static_cast<const double*>(problem.values);
    triplets_.clear();
    for (int k = 0; k < problem.blockSize; k++) triplets_.emplace_back(problem.rowPtr[k], problem.colIdx[k], values[k]);
    held_.assign(problem.mask, problem.mask + problem.maskLength);
    b_ = Given(static_cast<const double*>(problem.input), problem.rows);
    guess_ = Given(static_cast<const double*>(problem.output), problem.rows);
    rtol_ = problem.rtol;
  }

  void run(int frames) override {
    for (int frame = 0; frame < frames; frame++) {
      A_.setFromTriplets(triplets_.begin(), triplets_.end());
      for (const int i : held_) hold(i);
      convergence = method_.solve(A_, b_, guess_, rtol_, x_);
    }
  }

  void read(void* x) override { std::copy_n(x_.data(), x_.size(), static_cast<double*>(x)); }

 private:
  // The pattern is symmetric, so this touches only the entries that it changes.
  void hold(int i) {
    for (typename Matrix::InnerIterator entry(A_, i); entry; ++entry) {
      if (entry.index() != i) entry.valueRef() = A_.coeffRef(entry.col(), entry.row()) = 0;
    }
    b_[i] = guess_[i] = 0;
  }

  std::vector<Eigen::Triplet<double>> triplets_;
  std::vector<int> held_;
  Matrix A_;
  Vector b_, guess_, x_;
  double rtol_;
  Method method_;
};

static Peer* createPeer(const std::string& name, const Problem& problem) {
  if (name == "cg") return new Frame<ByCg>(problem);
  return name == "cholesky" ? new Frame<ByCholesky>(problem) : nullptr;
}
