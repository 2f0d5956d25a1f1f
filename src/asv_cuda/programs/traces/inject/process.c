// Attach CUPTI to this process, and complete the trace however the process ends.
#include "inject.h"

#include <semaphore.h>
#include <sys/resource.h>

enum { DOMAIN_RESOURCE = 3, CONTEXT_CREATED = 1, CONTEXT_ENDING = 2, MODULE_LOADED = 6 };
enum { RESOURCE_DESCRIPTOR = 16, MODULE_SIZE = 8, MODULE_CUBIN = 16 };
enum { MOST_CONTEXTS = 256, EXIT_SECONDS = 60 };

void *cupti, *driver;
static void* contexts[MOST_CONTEXTS];
static int is_finishing;
static pid_t owner;
static sem_t asked_to_finish, finished;
static __thread int is_our_call;

int check(int status, const char* what) {
  if (!status) return 0;
  const char* cause = "an unknown error";
  char text[256];
  CALL(cupti, "cuptiGetResultString", status, &cause);
  snprintf(text, sizeof text, "%s gave %s", what, cause);
  say("error", text);
  return status;
}

// By the clock that CUPTI converts the GPU's times to.
int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

int start_thread(void* (*work)(void*)) {
  sigset_t all, before;  // The thread must take none of the program's signals.
  sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
  int failed = pthread_create(&(pthread_t){0}, NULL, work, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (failed) say("error", "No thread could be started");
  return !failed;
}

// Only for our own threads, since it changes the current context.
void wait_for_gpu(void) {
  is_our_call = 1;
  for (int place = 0; place < MOST_CONTEXTS; ++place)
    if (contexts[place] && !CALL(driver, "cuCtxSetCurrent", contexts[place])) CALL(driver, "cuCtxSynchronize", 0);
}

static void on_context(uint32_t event, void* context) {
  if (event == CONTEXT_CREATED) say("context", "");
  if (event == CONTEXT_ENDING) forget_marks();
  // Work that is still running would otherwise lose its times.
  if (event == CONTEXT_ENDING && !CALL(driver, "cuCtxPushCurrent_v2", context)) {
    CALL(driver, "cuCtxSynchronize", 0);
    CALL(driver, "cuCtxPopCurrent_v2", &(void*){NULL});
  }
  for (int place = 0; place < MOST_CONTEXTS; ++place) {
    void* expected = event == CONTEXT_CREATED ? NULL : context;
    if (__sync_bool_compare_and_swap(contexts + place, expected, expected ? NULL : context)) break;
  }
}

static void on_event(void* unused, int domain, uint32_t id, const void* data) {
  if (is_our_call) return;
  is_our_call = 1;
  if (domain != DOMAIN_RESOURCE) {
    on_call(id, data);
  } else if (id == MODULE_LOADED) {
    const void* module = FIELD(void*, data, RESOURCE_DESCRIPTOR);
    record_code(FIELD(const char*, module, MODULE_CUBIN), FIELD(size_t, module, MODULE_SIZE));
  } else {
    on_context(id, FIELD(void*, data, 0));
  }
  is_our_call = 0;
}

// A thread of its own does the work, since a signal handler may call neither CUDA nor malloc.
static void* finisher(void* unused) {
  while (sem_wait(&asked_to_finish)) continue;
  wait_for_gpu();
  int64_t idle_since = now();
  leave_turns();
  struct rusage usage;
  char kilobytes[32];
  getrusage(RUSAGE_SELF, &usage), snprintf(kilobytes, sizeof kilobytes, "%ld", usage.ru_maxrss);
  say("resident", kilobytes);
  if (asv_cuda_on_exit) asv_cuda_on_exit();
  record_the_rest();
  keep_event(idle_since, EVENT_PAUSE, now(), 0);
  flush_files();
  say("end", "");
  sem_post(&finished);
  return NULL;
}

static void finish(void) {
  if (owner != getpid()) return;  // A child of a fork has our state, but not our threads or the GPU.
  if (!__sync_lock_test_and_set(&is_finishing, 1)) sem_post(&asked_to_finish);
  struct timespec deadline = {time(NULL) + EXIT_SECONDS};
  while (sem_timedwait(&finished, &deadline) && errno == EINTR) continue;
  sem_post(&finished);
}

static void on_termination(int number) {
  finish();
  signal(number, SIG_DFL);
  raise(number);
}

// Python's multiprocessing ends its workers with this, which skips atexit. LD_PRELOAD puts ours first.
EXPORTED void _exit(int status) {
  finish();
  for (;;) syscall(SYS_exit_group, status);
}

// A process cannot use two CUPTIs, so one that PyTorch has loaded comes first. JAX loads every version that is
// installed, so the first to try is the version of $ASV_CUDA_CUPTI, which fits the driver.
static void* load_cupti(void) {
  const char* ours = getenv("ASV_CUDA_CUPTI");
  if (!cupti && ours) cupti = dlopen(basename(ours), RTLD_LAZY | RTLD_NOLOAD);
  if (!cupti) cupti = dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);
  if (!cupti) cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
  if (!cupti && ours) cupti = dlopen(ours, RTLD_LAZY);
  return cupti;
}

// NVTX calls this at the program's first range. CUPTI records those that open once the driver has started.
EXPORTED int InitializeInjectionNvtx2(void* exports) {
  return load_cupti() && dlsym(cupti, "InitializeInjectionNvtx2") && CALL(cupti, "InitializeInjectionNvtx2", exports);
}

// The driver calls this as it starts.
EXPORTED int InitializeInjection(void) {
  if (owner == getpid() || !getenv("ASV_CUDA_TRACE") || !open_files()) return 1;
  if (!load_cupti()) return say("error", dlerror()), 1;
  void* subscriber;
  if (check(CALL(cupti, "cuptiSubscribe", &subscriber, on_event, NULL), "cuptiSubscribe")) return 1;
  for (const int* event = (const int[]){CONTEXT_CREATED, CONTEXT_ENDING, MODULE_LOADED, 0}; *event; ++event)
    check(CALL(cupti, "cuptiEnableCallback", 1, subscriber, DOMAIN_RESOURCE, *event), "cuptiEnableCallback");
  follow_calls(subscriber);
  record_activities();
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  join_turns();

  sem_init(&asked_to_finish, 0, 0), sem_init(&finished, 0, 0);
  if (start_thread(finisher)) owner = getpid();
  atexit(finish);
  struct sigaction present;
  if (!sigaction(SIGTERM, NULL, &present) && present.sa_handler == SIG_DFL) signal(SIGTERM, on_termination);
  return 1;
}
