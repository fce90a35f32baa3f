// y = Ax by cuSPARSE (CSR with ALG1 and ALG2, sliced ELL, bsrxmv) and by cuBLAS (gemv).
#include "libraries.cuh"

#include <vector>

// Rows in a slice of sliced ELL: a warp's. contenders.ts estimates the padding with the same number.
constexpr int SLICE = 32;
constexpr int THREADS = 256;

template <class T>
class Product : public Peer {
 public:
  explicit Product(const Problem& problem) : x_(problem.cols, problem.input), y_(problem.rows, problem.output) {}

  void reset(const Problem& problem) override { y_.write(problem.output); }
  void read(void* y) override { y_.read(y); }

  void run(int times) override {
    for (int k = 0; k < times; k++) enqueue();
    finish();
  }

 protected:
  virtual void enqueue() = 0;

  const T one_ = 1, zero_ = 0;
  Array<T> x_, y_;
};

// The peers of one case are alive together, and share one upload of its matrix.
template <class T>
std::shared_ptr<Compressed<T>> uploadOnce(const Problem& problem) {
  static std::weak_ptr<Compressed<T>> last;
  static const void* lastValues = nullptr;
  auto matrix = last.lock();
  if (!matrix || problem.values != lastValues) matrix = std::make_shared<Compressed<T>>(problem);
  last = matrix;
  lastValues = problem.values;
  return matrix;
}

template <class T>
class Csr : public Product<T> {
 public:
  Csr(const Problem& problem, cusparseSpMVAlg_t algorithm)
      : Product<T>(problem), A_(uploadOnce<T>(problem)),
        product_(A_->describe(), algorithm, problem.rows, problem.cols, this->x_, this->y_) {}

 private:
  void enqueue() override { product_.enqueue(); }

  const std::shared_ptr<Compressed<T>> A_;
  const Spmv<T> product_;
};

// A thread copies one row into its slice, which is stored column after column.
template <class T>
__global__ void fillSlices(int rows, const int* rowPtr, const int* colIdx, const T* values, const int* offsets,
                           int* sliceColIdx, T* sliceValues) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= rows) return;
  for (int k = rowPtr[i], at = offsets[i / SLICE] + i % SLICE; k < rowPtr[i + 1]; k++, at += SLICE) {
    sliceColIdx[at] = colIdx[k];
    sliceValues[at] = values[k];
  }
}

template <class T>
class SlicedEll : public Product<T> {
 public:
  explicit SlicedEll(const Problem& problem) : SlicedEll(problem, sliceOffsets(problem)) {}

 private:
  SlicedEll(const Problem& problem, const std::vector<int>& offsets)
      : Product<T>(problem), offsets_(offsets.size(), offsets.data()), colIdx_(offsets.back()), values_(offsets.back()),
        product_(convert(problem, offsets.back()), CUSPARSE_SPMV_SELL_ALG1, problem.rows, problem.cols, this->x_,
                 this->y_) {}

  static std::vector<int> sliceOffsets(const Problem& problem) {
    std::vector<int> offsets{0};
    for (int first = 0; first < problem.rows; first += SLICE) {
      int width = 0;
      for (int i = first; i < std::min(problem.rows, first + SLICE); i++) {
        width = std::max(width, problem.rowPtr[i + 1] - problem.rowPtr[i]);
      }
      offsets.push_back(offsets.back() + width * SLICE);
    }
    return offsets;
  }

  Owned<cusparseSpMatDescr_t> convert(const Problem& problem, int padded) {
    const auto A = uploadOnce<T>(problem);
    colIdx_.fillBytes(0xff);  // Padding has column −1.
    values_.fillBytes(0);
    fillSlices<T><<<blocksFor(A->rows, THREADS), THREADS, 0, stream()>>>(A->rows, A->rowPtr, A->colIdx, A->values,
                                                                         offsets_, colIdx_, values_);
    CHECK(cudaGetLastError());
    finish();
    cusparseSpMatDescr_t matrix;
    CHECK(cusparseCreateSlicedEll(&matrix, A->rows, A->cols, A->entries, padded, SLICE, offsets_, colIdx_, values_,
                                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, typeOf<T>));
    return {matrix, cusparseDestroySpMat};
  }

  void enqueue() override { product_.enqueue(); }

  Array<int> offsets_, colIdx_;
  Array<T> values_;
  const Spmv<T> product_;
};

template <class T>
class MaskedBsr : public Product<T> {
 public:
  explicit MaskedBsr(const Problem& problem)
      : Product<T>(problem), blockSize_(problem.blockSize), maskLength_(problem.maskLength),
        direction_(problem.columnMajor ? CUSPARSE_DIRECTION_COLUMN : CUSPARSE_DIRECTION_ROW), A_(problem),
        rowEnd_(A_.rows, problem.rowPtr + 1), mask_(maskLength_, problem.mask) {
    cusparseMatDescr_t description;  // A new one is general, and indexed from 0.
    CHECK(cusparseCreateMatDescr(&description));
    description_.reset(description, cusparseDestroyMatDescr);
  }

 private:
  void enqueue() override {
    const auto bsrxmv = routine<T>(cusparseSbsrxmv, cusparseDbsrxmv);
    CHECK(bsrxmv(sparse(), direction_, CUSPARSE_OPERATION_NON_TRANSPOSE, maskLength_, A_.rows, A_.cols, A_.entries,
                 &this->one_, description_.get(), A_.values, mask_, A_.rowPtr, rowEnd_, A_.colIdx, blockSize_, this->x_,
                 &this->zero_, this->y_));
  }

  const int blockSize_, maskLength_;
  const cusparseDirection_t direction_;
  const Compressed<T> A_;
  const Array<int> rowEnd_, mask_;
  Owned<cusparseMatDescr_t> description_;
};

// cuBLAS is column-major, and sees a row-major matrix as its transpose.
template <class T>
class Dense : public Product<T> {
 public:
  explicit Dense(const Problem& problem)
      : Product<T>(problem), operation_(problem.columnMajor ? CUBLAS_OP_N : CUBLAS_OP_T),
        m_(problem.columnMajor ? problem.rows : problem.cols), n_(problem.columnMajor ? problem.cols : problem.rows),
        values_(size_t(m_) * n_, problem.values) {}

 private:
  void enqueue() override {
    const auto gemv = routine<T>(cublasSgemv, cublasDgemv);
    CHECK(gemv(blas(), operation_, m_, n_, &this->one_, values_, m_, this->x_, 1, &this->zero_, this->y_, 1));
  }

  const cublasOperation_t operation_;
  const int m_, n_;
  const Array<T> values_;
};

static Peer* createPeer(const std::string& name, const Problem& problem) {
  if (name == "alg1") return inPrecision<Csr>(problem, CUSPARSE_SPMV_CSR_ALG1);
  if (name == "alg2") return inPrecision<Csr>(problem, CUSPARSE_SPMV_CSR_ALG2);
  if (name == "sliced-ell") return inPrecision<SlicedEll>(problem);
  if (name == "bsrxmv") return inPrecision<MaskedBsr>(problem);
  if (name == "gemv") return inPrecision<Dense>(problem);
  return nullptr;
}
