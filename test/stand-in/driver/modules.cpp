// Modules and launches. The PTX only names its module: what runs is NAME.so, from beside this library.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include <algorithm>
#include <string>

#include "driver.h"

using namespace standIn;

namespace {

constexpr int ATTRIBUTE_MAX_DYNAMIC_SHARED_BYTES = 8;
constexpr int ATTRIBUTE_SHARED_CARVEOUT = 9;
constexpr size_t MAX_ARGUMENT_BYTES = 4096;
constexpr unsigned MAX_GRID_X = 0x7fffffff;
constexpr unsigned MAX_GRID_Y_OR_Z = 65535;

struct Module {
  void* library;
  size_t staticSharedBytes;
};

struct Function {
  const Module* module;
  const Kernel* kernel;
  size_t maxDynamicSharedBytes = DEFAULT_SHARED_BYTES;
};

// A kernel as a library has it. Only the function that it has in a context can be launched.
struct LibraryKernel {
  Function* function;
};

Handles<Module> modules;
Handles<LibraryKernel> libraryKernels;
Handles<Function> functions;

std::string pathOf(const char* module) {
  Dl_info self;
  dladdr(&modules, &self);
  const std::string path = self.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + module + ".so";
}

size_t threadLocalBytes(void* library) {
  struct Search {
    size_t id, bytes;
  } search = {0, 0};
  dlinfo(library, RTLD_DI_TLS_MODID, &search.id);
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    Search& search = *static_cast<Search*>(data);
    if (object->dlpi_tls_modid != search.id) return 0;
    for (int k = 0; k < object->dlpi_phnum; k++) {
      if (object->dlpi_phdr[k].p_type == PT_TLS) search.bytes = object->dlpi_phdr[k].p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.bytes;
}

uint64_t volume(dim3 size) { return uint64_t(size.x) * size.y * size.z; }

void launch(const Function& function, dim3 grid, dim3 block, size_t sharedBytes, Stream* stream, void** parameters) {
  const Kernel& kernel = *function.kernel;
  if (volume(grid) == 0 || grid.x > MAX_GRID_X || std::max(grid.y, grid.z) > MAX_GRID_Y_OR_Z) {
    refuse(CUDA_ERROR_INVALID_VALUE, "%s has a grid of %u x %u x %u", kernel.name, grid.x, grid.y, grid.z);
  }
  const unsigned maxThreads = std::min(kernel.maxThreads, MAX_THREADS);
  if (volume(block) == 0 || volume(block) > maxThreads) {
    refuse(CUDA_ERROR_INVALID_VALUE, "%s has blocks of %lu threads, and allows %u", kernel.name, volume(block),
           maxThreads);
  }
  if (sharedBytes > function.maxDynamicSharedBytes) {
    refuse(CUDA_ERROR_INVALID_VALUE, "%s has %zu bytes of dynamic shared memory, and allows %zu", kernel.name,
           sharedBytes, function.maxDynamicSharedBytes);
  }
  if (!parameters || !parameters[0] || kernel.argumentBytes > MAX_ARGUMENT_BYTES) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the argument of %s is missing or too large", kernel.name);
  }
  Launch launch = {&kernel, function.module->library, function.module->staticSharedBytes, grid, block, sharedBytes, {}};
  launch.arguments.resize(kernel.argumentBytes / sizeof(max_align_t) + 1);
  memcpy(launch.arguments.data(), parameters[0], kernel.argumentBytes);
  enqueue(stream, [launch = std::move(launch)] { runGrid(launch); });
}

}  // namespace

// The library calls need no context. The options that follow the image are not read.
ENTRY_POINT cuLibraryLoadData(Module** module, const void* image) {
  return enter(__func__, Needs::initialisation, [&] {
    forbidDuringAnyCapture();
    char name[64];
    if (sscanf(static_cast<const char*>(image), "// module %63[A-Za-z0-9_.-]", name) != 1) {
      refuse(CUDA_ERROR_INVALID_IMAGE, "the first line does not name a module");
    }
    void* library = dlopen(pathOf(name).c_str(), RTLD_NOW);
    if (!library) refuse(CUDA_ERROR_INVALID_IMAGE, "%s", dlerror());
    *module = modules.add(new Module{library, threadLocalBytes(library)});
  });
}

ENTRY_POINT cuLibraryGetKernel(LibraryKernel** found, Module* module, const char* name) {
  return enter(__func__, Needs::initialisation, [&] {
    const void* kernel = dlsym(modules[module].library, (std::string("kernel_") + name).c_str());
    if (!kernel) refuse(CUDA_ERROR_NOT_FOUND, "the module has no kernel %s", name);
    for (LibraryKernel* known : libraryKernels.live) {
      if (known->function->module == module && known->function->kernel == kernel) return void(*found = known);
    }
    Function* function = functions.add(new Function{module, static_cast<const Kernel*>(kernel)});
    *found = libraryKernels.add(new LibraryKernel{function});
  });
}

ENTRY_POINT cuKernelGetFunction(Function** function, LibraryKernel* kernel) {
  return enter(__func__, Needs::context, [&] { *function = libraryKernels[kernel].function; });
}

ENTRY_POINT cuFuncSetAttribute(Function* handle, int attribute, int value) {
  return enter(__func__, Needs::context, [&] {
    Function& function = functions[handle];
    if (attribute == ATTRIBUTE_SHARED_CARVEOUT) return;
    if (attribute != ATTRIBUTE_MAX_DYNAMIC_SHARED_BYTES || size_t(value) > MAX_SHARED_BYTES) {
      refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d cannot be %d", attribute, value);
    }
    function.maxDynamicSharedBytes = value;
  });
}

ENTRY_POINT cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* handle, int threads,
                                                        size_t sharedBytes) {
  return enter(__func__, Needs::context, [&] {
    const Kernel& kernel = *functions[handle].kernel;
    if (threads < 1) refuse(CUDA_ERROR_INVALID_VALUE, "a block of %d threads", threads);
    const bool fits = unsigned(threads) <= kernel.maxThreads && sharedBytes <= handle->maxDynamicSharedBytes;
    const bool twoFit = 2u * threads <= MAX_THREADS && 2 * sharedBytes <= MAX_SHARED_BYTES;
    *blocks = !fits ? 0 : twoFit && kernel.blocksPerMultiprocessor > 1 ? 2 : 1;
  });
}

ENTRY_POINT cuLaunchKernel(Function* function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                           unsigned blockY, unsigned blockZ, unsigned sharedBytes, Stream* stream, void** parameters,
                           void** extra) {
  return enter(__func__, Needs::context, [&] {
    if (extra) refuse(CUDA_ERROR_INVALID_VALUE, "the stand-in takes no extra options");
    launch(functions[function], {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream, parameters);
  });
}

ENTRY_POINT cuLaunchCooperativeKernel(Function* function, unsigned gridX, unsigned gridY, unsigned gridZ,
                                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                                      Stream* stream, void** parameters) {
  return enter(__func__, Needs::context, [&] {
    const dim3 grid = {gridX, gridY, gridZ};
    if (volume(grid) > MULTIPROCESSORS) {
      refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "%lu blocks are more than one a multiprocessor", volume(grid));
    }
    launch(functions[function], grid, {blockX, blockY, blockZ}, sharedBytes, stream, parameters);
  });
}
