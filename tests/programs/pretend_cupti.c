/* Enough of CUPTI to hand made-up records and calls, in the real headers' layout, to the library that traces a
   program. It is built into one library with pretend_driver.c, whose GPU it makes cool and free, with 16 GB. */

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PLACE = 256 };
static CUpti_BuffersCallbackRequestFunc give;
static CUpti_BuffersCallbackCompleteFunc take;
static CUpti_CallbackFunc on_event;
static uint8_t *buffer;
static size_t size, used, dropped;
static int traces_driver, correlation;
static volatile int is_stuck;

#define NAMED(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name
static const char *NAMES[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    NAMED(cuLaunchKernel), NAMED(cuGraphLaunch), NAMED(cuMemcpyHtoDAsync_v2), NAMED(cuStreamSynchronize),
    NAMED(cuDevicePrimaryCtxRetain), NAMED(cuMemAlloc_v2), NAMED(cuStreamBeginCapture_v2), NAMED(cuStreamEndCapture), NAMED(cuGraphInstantiateWithFlags)};

static void flush(void) {
  if (buffer) take(NULL, 0, buffer, size, used);
  buffer = NULL, used = 0;
}

static void *record(CUpti_ActivityKind kind) {
  static char unused[PLACE];
  if (!give) return unused;
  if (used + PLACE > size) flush();
  if (!buffer) give(&buffer, &size, &(size_t){0});
  CUpti_Activity *activity = memset(buffer + used, 0, PLACE);
  return used += PLACE, activity->kind = kind, activity;
}

static void drop(CUcontext context, uint32_t stream, uint8_t *full, size_t size, size_t valid) { free(full); }

static void on_resource(int event, void *descriptor) {
  CUpti_ResourceData data = {.context = (CUcontext)8, .resourceDescriptor = descriptor};
  if (on_event) on_event(NULL, CUPTI_CB_DOMAIN_RESOURCE, event, &data);
}

void pretend_call(const char *name, uint64_t argument, int result, const char *kernel) {
  uint64_t parameters[8] = {argument, argument, argument};
  CUpti_CallbackData data = {.functionName = name, .functionParams = parameters, .functionReturnValue = &result,
                             .symbolName = kernel, .context = (CUcontext)8, .correlationId = ++correlation};
  int id = 0;
  while (!NAMES[id] || strcmp(NAMES[id], name)) ++id;
  for (; on_event && data.callbackSite <= CUPTI_API_EXIT; ++data.callbackSite)
    on_event(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}
void pretend_start(void) {
  if (!getenv("CUDA_INJECTION64_PATH")) return;
  ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))();
  pretend_call("cuDevicePrimaryCtxRetain", 0, 0, NULL);
  on_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
}
void pretend_module(const char *cubin, size_t size) {
  on_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &(CUpti_ModuleResourceData){1, size, cubin});
}
void pretend_kernel(const char *name, uint64_t start, uint64_t end, int device, int stream, int grid, int block, int graph) {
  *(CUpti_ActivityKernel9 *)record(0) = (CUpti_ActivityKernel9){
      .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .start = start, .end = end, .deviceId = device,
      .streamId = stream, .gridX = grid, .gridY = 1, .gridZ = 1, .blockX = block, .blockY = 1, .blockZ = 1,
      .graphId = graph, .correlationId = correlation};
}
/* The last memset that the tracing library has asked for, if any, runs at that time. */
static CUpti_ActivityMemset4 asked;
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  asked = (CUpti_ActivityMemset4){.kind = CUPTI_ACTIVITY_KIND_MEMSET, .value = value, .bytes = bytes, .streamId = 7};
  return 0;
}
void pretend_memset(uint64_t time) {
  asked.start = asked.end = time;
  if (asked.kind) *(CUpti_ActivityMemset4 *)record(0) = asked;
  asked.kind = 0;
}
void pretend_upload(uint64_t start, uint64_t end, uint64_t bytes, int kind) {
  CUpti_ActivityMemcpy6 *copy = record(CUPTI_ACTIVITY_KIND_MEMCPY);
  copy->copyKind = kind, copy->start = start, copy->end = end, copy->bytes = bytes, copy->correlationId = correlation;
}
void pretend_memory(uint64_t time, uint64_t address, uint64_t bytes) {
  CUpti_ActivityMemory4 *memory = record(CUPTI_ACTIVITY_KIND_MEMORY2);
  memory->memoryOperationType = bytes ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
  memory->memoryKind = bytes == 4 ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  memory->timestamp = time, memory->address = address, memory->bytes = bytes;
}
void pretend_marker(uint64_t time, int id, const char *name) {
  CUpti_ActivityMarker2 *marker = record(CUPTI_ACTIVITY_KIND_MARKER);
  marker->flags = name ? CUPTI_ACTIVITY_FLAG_MARKER_START : CUPTI_ACTIVITY_FLAG_MARKER_END;
  marker->timestamp = time, marker->id = id, marker->name = name;
}
void pretend_profiler(void) { take = drop; }
void pretend_loss(void) { dropped = 1; }
void pretend_stuck(int is) { is_stuck = is; }

CUptiResult cuptiGetVersion(uint32_t *version) { return *version = CUPTI_API_VERSION, 0; }
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *user) { return on_event = function, 0; }
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) { return 0; }
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  return id >= CUPTI_DRIVER_TRACE_CBID_SIZE || !(*name = NAMES[id]);
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc a, CUpti_BuffersCallbackCompleteFunc b) { return give = a, take = b, 0; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return traces_driver |= kind == CUPTI_ACTIVITY_KIND_DRIVER, 0; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return 0; }
CUptiResult cuptiActivityFlushAll(uint32_t flag) { return traces_driver && record(CUPTI_ACTIVITY_KIND_DRIVER), flush(), 0; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) { return *count = dropped, 0; }
CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t valid, CUpti_Activity **at) {
  *at = (CUpti_Activity *)(*at ? (uint8_t *)*at + PLACE : start);
  return (uint8_t *)*at < start + valid ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
CUresult cuCtxSetCurrent(CUcontext context) { return 0; }
CUresult cuCtxSynchronize(void) {
  while (is_stuck) usleep(1000);
  return 0;
}
CUresult cuMemGetInfo(size_t *free, size_t *total) { return *free = *total = 16ull << 30, 0; }
/* Only the tracing library calls this, to pad. A test reads the total. */
uint64_t padding;
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  pretend_memory(now.tv_sec * 1000000000ll + now.tv_nsec, *address = padding += bytes, bytes);
  return 0;
}
int nvmlDeviceGetMemoryInfo(long handle, unsigned long long *total_free_used) { return *total_free_used = 16ull << 30, 0; }
int nvmlDeviceGetCurrentClocksEventReasons(long handle, unsigned long long *reasons) { return *reasons = 0; }
int nvmlDeviceGetComputeRunningProcesses_v3(long handle, unsigned *count, void *processes) { return *count = 0; }
