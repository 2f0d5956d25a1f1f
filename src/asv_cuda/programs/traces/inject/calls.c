// What to do around each call of the driver that matters: record it, wait for the turn, or pad the memory.
#include "inject.h"

#include <fnmatch.h>

enum { DOMAIN_DRIVER = 1, SITE_EXIT = 1, OUT_OF_MEMORY = 2, INSTANTIATE_FOR_DEVICE = 4 };
enum { DATA_SITE = 0, DATA_FUNCTION = 8, DATA_PARAMETERS = 16, DATA_RESULT = 24, DATA_KERNEL = 32 };
enum { DATA_CONTEXT = 40, DATA_CORRELATION = 64, LAUNCH_STREAM = 40, CONFIG_STREAM = 32, STREAM_OF_THREAD = 2 };
enum { MOST_IDS = 2048 };

typedef enum {
  IGNORED,
  LAUNCH,
  LAUNCH_WITH_CONFIG,
  GRAPH_LAUNCH,
  COPY,
  BLOCKING_COPY,
  WAIT,
  POLL,
  ALLOCATION,
  MEMORY_QUERY,
  CONTEXT,
  BEGIN_CAPTURE,
  END_CAPTURE,
  INSTANTIATE_WITH_FLAGS,
  INSTANTIATE_WITH_PARAMETERS,
} Role;

// By name, since each release of CUDA adds versions of these under new ids. The first match counts.
static const struct {
  const char* pattern;
  Role role;
} ROLES[] = {
    {"cuLaunchHostFunc*", IGNORED},
    {"cuLaunchKernelEx*", LAUNCH_WITH_CONFIG},
    {"cuLaunch*MultiDevice*", COPY},  // It has no one kernel or stream.
    {"cuLaunch*Kernel*", LAUNCH},
    {"cuGraphLaunch*", GRAPH_LAUNCH},
    {"cuMemcpy*Async*", COPY},
    {"cuMemcpyDtoD*", COPY},
    {"cuMemset*", COPY},
    {"cuMemcpy*", BLOCKING_COPY},
    {"cu*Synchronize*", WAIT},
    {"cuEventQuery*", POLL},
    {"cuStreamQuery*", POLL},
    {"cuMemFree_v2", POLL},  // It waits too, but is counted with the allocations.
    {"cuMemAllocHost*", IGNORED},
    {"cuMemAlloc*", ALLOCATION},
    {"cuMemCreate", ALLOCATION},
    {"cuMemGetInfo*", MEMORY_QUERY},
    {"cuCtxCreate*", CONTEXT},
    {"cuCtxDestroy*", CONTEXT},
    {"cuDevicePrimaryCtxRe*", CONTEXT},
    {"cuStreamBeginCapture*", BEGIN_CAPTURE},
    {"cuStreamEndCapture*", END_CAPTURE},
    {"cuGraphInstantiateWithFlags*", INSTANTIATE_WITH_FLAGS},
    {"cuGraphInstantiateWithParams*", INSTANTIATE_WITH_PARAMETERS},
};

static uint8_t roles[MOST_IDS];

void follow_calls(void* subscriber) {
  const char* name;
  for (int id = 1; id < MOST_IDS; ++id) {
    if (CALL(cupti, "cuptiGetCallbackName", DOMAIN_DRIVER, id, &name)) continue;
    for (size_t place = 0; place < sizeof ROLES / sizeof *ROLES; ++place) {
      if (fnmatch(ROLES[place].pattern, name, 0)) continue;
      if ((roles[id] = ROLES[place].role)) CALL(cupti, "cuptiEnableCallback", 1, subscriber, DOMAIN_DRIVER, id);
      break;
    }
  }
}

static void record(const void* call, int kind, void* function) {
  static int last_kind;
  if (kind == CALL_POLL && last_kind == CALL_POLL) return;  // A program may poll millions of times.
  last_kind = kind;
  uint16_t handle = function ? 1 + (uint64_t)digest(&function, sizeof function) % UINT16_MAX : 0;
  int64_t time = now();
  keep_call((Call){time, FIELD(uint32_t, call, DATA_CORRELATION), kind, handle});
  if (asv_cuda_on_call && kind != CALL_POLL) asv_cuda_on_call(time, kind);
}

static void start_work(const void* call, int kind, void* function) {
  record(call, kind, function);
  begin_gpu_call(1);
}

static void on_entry(Role role, const void* call) {
  void** parameters = FIELD(void**, call, DATA_PARAMETERS);
  switch (role) {
    case LAUNCH: start_work(call, CALL_LAUNCH, parameters[0]); break;
    case LAUNCH_WITH_CONFIG: start_work(call, CALL_LAUNCH, parameters[1]); break;
    case GRAPH_LAUNCH: start_work(call, CALL_GRAPH, NULL); break;
    case COPY: start_work(call, CALL_COPY, NULL); break;
    case BLOCKING_COPY: start_work(call, CALL_BLOCKING_COPY, NULL); break;
    case WAIT: record(call, CALL_WAIT, NULL); break;
    case POLL: record(call, CALL_POLL, NULL); break;
    case ALLOCATION:
    case MEMORY_QUERY:
      if (!is_capturing()) pad_memory(role == ALLOCATION);
      if (asv_cuda_on_call && role == ALLOCATION) asv_cuda_on_call(now(), CALL_ALLOCATION);
      break;
    case CONTEXT: note_context(0), begin_gpu_call(0); break;
    case BEGIN_CAPTURE: begin_gpu_call(0); break;
    case INSTANTIATE_WITH_FLAGS:
    case INSTANTIATE_WITH_PARAMETERS: {
      const uint64_t* flags = role == INSTANTIATE_WITH_FLAGS ? (void*)(parameters + 2) : parameters[2];
      if (flags && *flags & INSTANTIATE_FOR_DEVICE) say("device-graphs", "");
      break;
    }
    default: break;
  }
}

static void after_launch(Role role, const void* call) {
  void** parameters = FIELD(void**, call, DATA_PARAMETERS);
  void* stream = role == LAUNCH ? FIELD(void*, parameters, LAUNCH_STREAM) : FIELD(void*, parameters[0], CONFIG_STREAM);
  if (!stream && strstr(FIELD(const char*, call, DATA_FUNCTION), "_ptsz")) stream = (void*)STREAM_OF_THREAD;
  mark_end_of_children(FIELD(const char*, call, DATA_KERNEL), FIELD(void*, call, DATA_CONTEXT), stream);
}

static void on_return(Role role, const void* call) {
  int result = *FIELD(int*, call, DATA_RESULT);
  if ((role == LAUNCH || role == LAUNCH_WITH_CONFIG) && !result) after_launch(role, call);
  if (role == BEGIN_CAPTURE && !result) note_capture(+1);
  if (role == END_CAPTURE) note_capture(-1);
  if (role == WAIT || role == BLOCKING_COPY) note_wait();
  if ((role >= LAUNCH && role <= BLOCKING_COPY) || role == CONTEXT || role == BEGIN_CAPTURE) end_gpu_call();
  if (role == CONTEXT) note_context(1);
  if (result == OUT_OF_MEMORY) say("out-of-memory", "");
}

void on_call(uint32_t id, const void* call) {
  Role role = id < MOST_IDS ? roles[id] : IGNORED;
  int is_return = FIELD(uint32_t, call, DATA_SITE) == SITE_EXIT;
  if (asv_cuda_in_driver) asv_cuda_in_driver(!is_return);
  if (is_return) on_return(role, call);
  else on_entry(role, call);
}
