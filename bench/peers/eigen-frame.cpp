// A frame of a simulation in Eigen, on one thread: setFromTriplets, and CG with Jacobi from a guess.
// The problem's rowPtr holds the row of each triplet, blockSize their number, mask the unknowns that are held at zero,
// and output the guess.
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCore>
#include <vector>

#include "peer.h"

// A is symmetric. Eigen's manual gives both triangles, by rows, as the fastest choice.
using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Given = Eigen::Map<const Eigen::VectorXd>;

class Frame : public Peer {
 public:
  explicit Frame(const Problem& problem) : A_(problem.rows, problem.cols) { Frame::reset(problem); }

  void reset(const Problem& problem) override {
    const double* values = static_cast<const double*>(problem.values);
    triplets_.clear();
    for (int k = 0; k < problem.blockSize; k++) triplets_.emplace_back(problem.rowPtr[k], problem.colIdx[k], values[k]);
    held_.assign(problem.mask, problem.mask + problem.maskLength);
    b_ = Given(static_cast<const double*>(problem.input), problem.rows);
    guess_ = Given(static_cast<const double*>(problem.output), problem.rows);
    solver_.setTolerance(problem.rtol);
  }

  void run(int frames) override {
    for (int frame = 0; frame < frames; frame++) {
      A_.setFromTriplets(triplets_.begin(), triplets_.end());
      for (const int i : held_) hold(i);
      x_ = solver_.compute(A_).solveWithGuess(b_, guess_);
    }
    // Eigen does not count the iteration that converges.
    convergence = {double(solver_.iterations() + 1), solver_.error()};
  }

  void read(void* x) override { std::copy_n(x_.data(), x_.size(), static_cast<double*>(x)); }

 private:
  // The pattern is symmetric, so this touches only the entries that it changes.
  void hold(int i) {
    for (Matrix::InnerIterator entry(A_, i); entry; ++entry) {
      if (entry.col() != i) entry.valueRef() = A_.coeffRef(entry.col(), i) = 0;
    }
    b_[i] = guess_[i] = 0;
  }

  std::vector<Eigen::Triplet<double>> triplets_;
  std::vector<int> held_;
  Matrix A_;
  Eigen::VectorXd b_, guess_, x_;
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper> solver_;
};

static Peer* createPeer(const std::string& name, const Problem& problem) {
  return name == "frame" ? new Frame(problem) : nullptr;
}
