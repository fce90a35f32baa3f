// cuDSS with its defaults and its OpenMP layer, in double precision. The peer's name says which factors it makes.
#include <cudss.h>

#include <optional>

#include "cuda.cuh"

inline const char* failureOf(cudssStatus_t status) {
  static std::string message;
  message = "cuDSS status " + std::to_string(status);
  return status == CUDSS_STATUS_SUCCESS ? nullptr : message.c_str();
}

// It lasts as long as the process, as our device does.
static cudssHandle_t handle() {
  static cudssHandle_t created = nullptr;
  if (created) return created;
  CHECK(cudssCreate(&created));
  CHECK(cudssSetStream(created, stream()));
  CHECK(cudssSetThreadingLayer(created, "libcudss_mtlayer_gomp.so.0"));
  return created;
}

class Factors {
 public:
  Factors(const Problem& problem, cudssMatrixType_t type)
      : rowPtr_(problem.rows + 1, problem.rowPtr),
        colIdx_(problem.rowPtr[problem.rows], problem.colIdx),
        values_(problem.rowPtr[problem.rows], problem.values),
        b_(problem.rows, problem.input),
        x_(problem.rows) {
    const int n = problem.rows;
    const auto view = type == CUDSS_MTYPE_GENERAL ? CUDSS_MVIEW_FULL : CUDSS_MVIEW_UPPER;
    CHECK(cudssConfigCreate(&config_));
    CHECK(cudssDataCreate(handle(), &data_));
    CHECK(cudssMatrixCreateCsr(&A_, n, n, problem.rowPtr[n], rowPtr_, nullptr, colIdx_, values_, CUDA_R_32I, CUDA_R_64F,
                               type, view, CUDSS_BASE_ZERO));
    CHECK(cudssMatrixCreateDn(&B_, n, 1, n, b_, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
    CHECK(cudssMatrixCreateDn(&X_, n, 1, n, x_, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
  }

  ~Factors() {
    for (cudssMatrix_t matrix : {A_, B_, X_}) cudssMatrixDestroy(matrix);
    cudssDataDestroy(handle(), data_);
    cudssConfigDestroy(config_);
  }

  void execute(cudssPhase_t phase) { CHECK(cudssExecute(handle(), phase, config_, data_, A_, X_, B_)); }
  void read(void* result) const { x_.read(result); }

 private:
  Array<int> rowPtr_, colIdx_;
  Array<double> values_, b_, x_;
  cudssConfig_t config_;
  cudssData_t data_;
  cudssMatrix_t A_, B_, X_;
};

class Cudss : public Peer {
 public:
  explicit Cudss(cudssMatrixType_t type) : type_(type) {}

  void reset(const Problem& problem) override {
    factors_.emplace(problem, type_);
    factors_->execute(CUDSS_PHASE_ANALYSIS);
    refactor();
  }

  void refactor() override {
    factors_->execute(CUDSS_PHASE_FACTORIZATION);
    finish();
  }

  void run(int) override {
    factors_->execute(CUDSS_PHASE_SOLVE);
    finish();
  }

  void read(void* result) override { factors_->read(result); }

 private:
  cudssMatrixType_t type_;
  std::optional<Factors> factors_;
};

static Peer* createPeer(const std::string& name, const Problem&) {
  if (name == "cholesky") return new Cudss(CUDSS_MTYPE_SPD);
  if (name == "ldl") return new Cudss(CUDSS_MTYPE_SYMMETRIC);
  return name == "lu" ? new Cudss(CUDSS_MTYPE_GENERAL) : nullptr;
}
