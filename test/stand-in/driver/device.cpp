// Initialisation, errors, the one device and its primary context.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#include "driver.h"

using namespace standIn;

namespace {

struct Context {
  int retained = 0;
};

std::mutex oneCallAtATime;
const char* currentCall;
bool initialised = false;
Context primary;
thread_local Context* currentContext = nullptr;

void checkDevice(int device) {
  if (device != 0) throw CUDA_ERROR_INVALID_DEVICE;
}

CUresult describe(CUresult code, const char** text, bool asName) {
#define CASE(name, value, sentence)    \
  case name:                           \
    *text = asName ? #name : sentence; \
    return CUDA_SUCCESS;
  switch (code) { RESULTS(CASE) }
#undef CASE
  *text = nullptr;
  return CUDA_ERROR_INVALID_VALUE;
}

int attributeValue(int attribute) {
  switch (attribute) {
    case 1: return MAX_THREADS;           // threads of a block
    case 8: return DEFAULT_SHARED_BYTES;  // shared memory of a block
    case 16: return MULTIPROCESSORS;
    case 36: return 1000000;              // memory clock in kHz
    case 37: return 64;                   // memory bus in bits
    case 38: return 1 << 20;              // L2 cache in bytes
    case 39: return MAX_THREADS;          // threads of a multiprocessor
    case 75: return 7;                    // compute capability, major
    case 76: return 5;                    // and minor
    case 81: return MAX_SHARED_BYTES;     // shared memory of a multiprocessor
    case 87: return 2;                    // operations in single precision for one in double
    case 95: return 1;                    // cooperative launch
    case 97: return MAX_SHARED_BYTES;     // shared memory of a block that opts in
    default: refuse(CUDA_ERROR_INVALID_VALUE, "the stand-in has no attribute %d", attribute);
  }
}

}  // namespace

void standIn::refuse(CUresult code, const char* format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  fprintf(stderr, "stand-in: %s: %s\n", currentCall, reason);
  throw code;
}

CUresult standIn::enter(const char* name, Needs needs, const std::function<void()>& body) {
  std::lock_guard<std::mutex> lock(oneCallAtATime);
  currentCall = name;
  try {
    if (needs != Needs::nothing && !initialised) refuse(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    if (needs == Needs::context && !(currentContext && currentContext->retained > 0)) {
      refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context, or it has been released");
    }
    body();
    return CUDA_SUCCESS;
  } catch (CUresult code) {
    return code;
  }
}

ENTRY_POINT cuInit(unsigned flags) {
  return enter(__func__, Needs::nothing, [&] {
    if (flags != 0) refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (initialised) return;
    // Modules look this library's symbols up when they are loaded, and its threads outlive any dlclose.
    Dl_info self;
    dladdr(&primary, &self);
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL | RTLD_NODELETE);
    installFaultHandlers();
    initialised = true;
  });
}

ENTRY_POINT cuDriverGetVersion(int* version) {
  *version = 12000;
  return CUDA_SUCCESS;
}

ENTRY_POINT cuGetErrorName(CUresult code, const char** name) { return describe(code, name, true); }

ENTRY_POINT cuGetErrorString(CUresult code, const char** sentence) { return describe(code, sentence, false); }

ENTRY_POINT cuDeviceGetCount(int* count) {
  return enter(__func__, Needs::initialisation, [&] { *count = 1; });
}

ENTRY_POINT cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(ordinal);
    *device = ordinal;
  });
}

ENTRY_POINT cuDeviceGetName(char* name, int length, int device) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(device);
    snprintf(name, length, "Stand-in GPU");
  });
}

ENTRY_POINT cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(device);
    *bytes = totalMemory();
  });
}

ENTRY_POINT cuDeviceGetAttribute(int* value, int attribute, int device) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(device);
    *value = attributeValue(attribute);
  });
}

ENTRY_POINT cuDevicePrimaryCtxRetain(Context** context, int device) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(device);
    primary.retained++;
    *context = &primary;
  });
}

ENTRY_POINT cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, Needs::initialisation, [&] {
    checkDevice(device);
    if (primary.retained == 0) refuse(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    primary.retained--;
  });
}

ENTRY_POINT cuCtxSetCurrent(Context* context) {
  return enter(__func__, Needs::initialisation, [&] {
    if (context && context != &primary) refuse(CUDA_ERROR_INVALID_CONTEXT, "that is not a context");
    currentContext = context;
  });
}
