// The C interface of a library of peers. A library includes this file once, and defines createPeer().
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

// A case, as native.ts lays it out. The arrays are valid only during the call that receives them.
struct Problem {
  int isDouble;
  int rows;
  int cols;
  int blockSize;    // 1 for CSR, 0 for a dense matrix or a grid
  int columnMajor;  // the order of a dense matrix, or the direction of blocks
  int maskLength;
  double rtol;
  double omega;
  const int* rowPtr;
  const int* colIdx;
  const int* mask;
  const void* values;
  const void* input;   // x of a product; the right-hand side of a solve or a relaxation
  const void* output;  // y of a product, or the grid of a relaxation, at the start
};

struct Convergence {
  double iterations;
  double residual;  // the updated one, relative to the right-hand side
};

class Peer {
 public:
  virtual ~Peer() = default;
  // Returns to the problem's start. A solver takes A and b again.
  virtual void reset(const Problem& problem) = 0;
  // Does that many products y = Ax or sweeps, or one solve of at most that many iterations, and waits.
  virtual void run(int count) = 0;
  // A direct solver factors its values again.
  virtual void refactor() {}
  virtual void read(void* result) = 0;

  Convergence convergence{};
};

static Peer* createPeer(const std::string& name, const Problem& problem);

template <template <class> class Kind, class... Settings>
Peer* inPrecision(const Problem& problem, Settings... settings) {
  if (problem.isDouble) return new Kind<double>(problem, settings...);
  return new Kind<float>(problem, settings...);
}

// Returns the message of any exception, or null.
template <class Work>
const char* attempt(Work work) {
  static std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT const char* peer_create(const char* name, const Problem* problem, Peer** peer) {
  return attempt([&] {
    *peer = createPeer(name, *problem);
    if (!*peer) throw std::runtime_error(std::string("this library has no peer named ") + name);
  });
}

EXPORT const char* peer_reset(Peer* peer, const Problem* problem) {
  return attempt([&] { peer->reset(*problem); });
}

EXPORT const char* peer_run(Peer* peer, int count) {
  return attempt([&] { peer->run(count); });
}

EXPORT const char* peer_refactor(Peer* peer) {
  return attempt([&] { peer->refactor(); });
}

EXPORT const char* peer_read(Peer* peer, void* result, Convergence* convergence) {
  return attempt([&] {
    peer->read(result);
    *convergence = peer->convergence;
  });
}

EXPORT void peer_destroy(Peer* peer) { delete peer; }
