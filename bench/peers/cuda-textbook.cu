// The three textbook kernels for a dense y = Ax, a thread to a row. Each reads A once. They show what each step towards
// a tuned kernel is worth.
#include "cuda.cuh"

constexpr int THREADS = 256;

// Row-major, the lanes of a warp read addresses that are a whole row apart. Column-major, they read neighbours.
template <class T>
__global__ void multiplyRows(int rows, int cols, size_t rowStride, size_t columnStride, const T* A, const T* x, T* y) {
  const int row = blockIdx.x * THREADS + threadIdx.x;
  if (row >= rows) return;
  T sum = 0;
  for (int j = 0; j < cols; j++) sum += A[row * rowStride + j * columnStride] * x[j];
  y[row] = sum;
}

// Column-major, and the block copies x to shared memory a piece at a time.
template <class T>
__global__ void multiplyWithSharedX(int rows, int cols, const T* A, const T* x, T* y) {
  __shared__ T piece[THREADS];
  const int row = blockIdx.x * THREADS + threadIdx.x;
  T sum = 0;
  for (int from = 0; from < cols; from += THREADS) {
    const int length = min(THREADS, cols - from);
    if (threadIdx.x < length) piece[threadIdx.x] = x[from + threadIdx.x];
    __syncthreads();
    if (row < rows) {
      for (int j = 0; j < length; j++) sum += A[row + size_t(from + j) * rows] * piece[j];
    }
    __syncthreads();
  }
  if (row < rows) y[row] = sum;
}

template <class T>
class Textbook : public Peer {
 public:
  Textbook(const Problem& problem, bool sharesX)
      : rows_(problem.rows), cols_(problem.cols), columnMajor_(problem.columnMajor), sharesX_(sharesX),
        A_(size_t(rows_) * cols_, problem.values), x_(cols_, problem.input), y_(rows_, problem.output) {}

  void reset(const Problem& problem) override { y_.write(problem.output); }
  void read(void* y) override { y_.read(y); }

  void run(int times) override {
    const int blocks = blocksFor(rows_, THREADS);
    const size_t rowStride = columnMajor_ ? 1 : cols_, columnStride = columnMajor_ ? rows_ : 1;
    for (int k = 0; k < times; k++) {
      if (sharesX_) multiplyWithSharedX<T><<<blocks, THREADS, 0, stream()>>>(rows_, cols_, A_, x_, y_);
      else multiplyRows<T><<<blocks, THREADS, 0, stream()>>>(rows_, cols_, rowStride, columnStride, A_, x_, y_);
    }
    CHECK(cudaGetLastError());
    finish();
  }

 private:
  const int rows_, cols_;
  const bool columnMajor_, sharesX_;
  Array<T> A_, x_, y_;
};

static Peer* createPeer(const std::string& name, const Problem& problem) {
  if (name == (problem.columnMajor ? "coalesced" : "naive")) return inPrecision<Textbook>(problem, false);
  if (name == "shared" && problem.columnMajor) return inPrecision<Textbook>(problem, true);
  return nullptr;
}
