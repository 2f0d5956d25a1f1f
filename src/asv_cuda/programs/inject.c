// Records every kernel, copy and memset of the process that the driver loads it into (CUDA_INJECTION64_PATH).
// Each process writes two files in $ASV_CUDA_TRACE, which tracing.py reads: its records, and a log of lines.
// It needs none of CUDA's headers, since it must work with whichever CUPTI the program has loaded.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// CUPTI's numbers, and the places of its fields, which are the same in CUDA 12 and 13.
enum { KIND_COPY = 1, KIND_SET = 2, KIND_DRIVER = 4, KIND_KERNEL = 10, KIND_PEER_COPY = 22 };
enum { AT_COPY_KIND = 4, AT_START = 16, AT_END = 24, AT_COPY_DEVICE = 32, AT_KERNEL_DEVICE = 40, AT_NAME = 104 };
enum { COPY_TO_DEVICE = 1, COPY_TO_HOST = 2, COPY_ON_HOST = 9 };
enum { DOMAIN_RESOURCE = 3, CONTEXT_CREATED = 1, CONTEXT_ENDING = 2, NO_MORE_RECORDS = 12, FORCED = 1 };
enum { BUFFER_BYTES = 4 << 20, RECORDS_A_WRITE = 4096, MOST_CONTEXTS = 256, EXIT_SECONDS = 60 };

#define FIELD(type, record, place) (*(type*)((char*)(record) + (place)))
#define CALL(library, function, ...) ((int (*)())dlsym(library, function))(__VA_ARGS__)

typedef struct {
  uint64_t start, end;
  uint32_t name, device;
} Record;

typedef struct {
  const char* text;
  uint32_t number;
} Name;

static void *cupti, *driver, *names, *contexts[MOST_CONTEXTS];
static int log_file, record_file, has_seen_probe, is_finishing;
static uint32_t name_count;
static pid_t owner;
static sem_t asked_to_finish, finished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void say(const char* word, const char* text) { dprintf(log_file, "%s %s\n", word, text); }

static int check(int status, const char* what) {
  const char* cause = "an unknown error";
  if (status) CALL(cupti, "cuptiGetResultString", status, &cause), dprintf(log_file, "error %s gave %s\n", what, cause);
  return status;
}

static int compare_names(const void* a, const void* b) { return strcmp(((Name*)a)->text, ((Name*)b)->text); }

// By its text, since CUPTI may use an address again once a module has been unloaded.
static uint32_t number_of(const char* text) {
  Name wanted = {text ? text : "unnamed kernel", name_count}, **found = tfind(&wanted, &names, compare_names);
  if (found) return (*found)->number;
  Name* kept = malloc(sizeof *kept);
  *kept = (Name){strdup(wanted.text), name_count++};
  tsearch(kept, &names, compare_names);
  say("name", kept->text);
  return kept->number;
}

static const char* name_of(const void* activity) {
  uint32_t kind = FIELD(uint32_t, activity, 0), direction = FIELD(uint8_t, activity, AT_COPY_KIND);
  if (kind == KIND_KERNEL) return FIELD(const char*, activity, AT_NAME);
  if (kind == KIND_SET) return "memset";
  if (kind == KIND_PEER_COPY) return "copy to a peer";
  return direction == COPY_TO_DEVICE ? "copy to the device"
         : direction == COPY_TO_HOST ? "copy to the host"
         : direction == COPY_ON_HOST ? "copy on the host"
                                     : "copy on the device";
}

static void write_records(const Record* records, size_t count) {
  if (write(record_file, records, count * sizeof *records) != (ssize_t)(count * sizeof *records))
    say("error", "The trace could not be written. Make room in TMPDIR");
}

static void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = (*buffer = malloc(BUFFER_BYTES)) ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static void take_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid) {
  static Record records[RECORDS_A_WRITE];
  int (*next)() = dlsym(cupti, "cuptiActivityGetNextRecord"), status = NO_MORE_RECORDS;
  size_t count = 0;
  pthread_mutex_lock(&lock);
  for (void* activity = NULL; valid && !(status = next(buffer, valid, &activity));) {
    uint32_t kind = FIELD(uint32_t, activity, 0);
    has_seen_probe |= kind == KIND_DRIVER;
    if (kind != KIND_KERNEL && kind != KIND_COPY && kind != KIND_SET && kind != KIND_PEER_COPY) continue;
    records[count++] = (Record){FIELD(uint64_t, activity, AT_START), FIELD(uint64_t, activity, AT_END),
                                number_of(name_of(activity)),
                                FIELD(uint32_t, activity, kind == KIND_KERNEL ? AT_KERNEL_DEVICE : AT_COPY_DEVICE)};
    if (count == RECORDS_A_WRITE) write_records(records, count), count = 0;
  }
  write_records(records, count);
  if (status != NO_MORE_RECORDS) check(status, "cuptiActivityGetNextRecord");
  pthread_mutex_unlock(&lock);
  free(buffer);
}

static void on_context(void* user, int domain, uint32_t event, void* const* context) {
  if (event == CONTEXT_CREATED) say("context", "");
  // Work that is still running would otherwise lose its times.
  if (event == CONTEXT_ENDING && !CALL(driver, "cuCtxPushCurrent_v2", *context)) {
    CALL(driver, "cuCtxSynchronize");
    CALL(driver, "cuCtxPopCurrent_v2", &(void*){NULL});
  }
  for (int place = 0; place < MOST_CONTEXTS; ++place) {
    void* expected = event == CONTEXT_CREATED ? NULL : *context;
    if (__sync_bool_compare_and_swap(contexts + place, expected, expected ? NULL : *context)) break;
  }
}

static void write_the_rest(void) {
  for (int place = 0; place < MOST_CONTEXTS; ++place)
    if (contexts[place] && !CALL(driver, "cuCtxSetCurrent", contexts[place])) CALL(driver, "cuCtxSynchronize");
  // A profiler in the program can take the records for itself. One call of our own shows whether it has.
  CALL(cupti, "cuptiActivityEnable", KIND_DRIVER);
  CALL(driver, "cuDeviceGetCount", &(int){0});
  check(CALL(cupti, "cuptiActivityFlushAll", FORCED), "cuptiActivityFlushAll");
  CALL(cupti, "cuptiActivityDisable", KIND_DRIVER);
  size_t dropped = 0;
  CALL(cupti, "cuptiActivityGetNumDroppedRecords", NULL, 0, &dropped);
  if (dropped) say("dropped", "");
  if (!has_seen_probe) say("taken", "");
  say("end", "");
}

// A thread of its own does the work, since a signal handler may call neither CUDA nor malloc.
static void* finisher(void* unused) {
  while (sem_wait(&asked_to_finish)) continue;
  write_the_rest();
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
void _exit(int status) {
  finish();
  for (;;) syscall(SYS_exit_group, status);
}

int InitializeInjection(void) {
  char path[4096];
  if (owner == getpid() || !getenv("ASV_CUDA_TRACE")) return 1;
  snprintf(path, sizeof path, "%s/XXXXXX.log", getenv("ASV_CUDA_TRACE"));
  if ((log_file = mkostemps(path, 4, O_CLOEXEC | O_APPEND)) < 0) return 1;
  strcpy(strrchr(path, '.'), ".rec");
  record_file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  say("process", program_invocation_short_name);

  // A process cannot have two CUPTIs, so one that PyTorch has loaded comes first.
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!(cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD)) &&
      !(cupti = dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD)) &&
      !(cupti = dlopen(getenv("ASV_CUDA_CUPTI"), RTLD_LAZY)))
    return say("error", dlerror()), 1;
  void* subscriber;
  if (check(CALL(cupti, "cuptiSubscribe", &subscriber, on_context, NULL), "cuptiSubscribe")) return 1;
  for (int event = CONTEXT_CREATED; event <= CONTEXT_ENDING; ++event)
    check(CALL(cupti, "cuptiEnableCallback", 1, subscriber, DOMAIN_RESOURCE, event), "cuptiEnableCallback");
  check(CALL(cupti, "cuptiActivityRegisterCallbacks", give_buffer, take_buffer), "cuptiActivityRegisterCallbacks");
  for (const int* kind = (const int[]){KIND_KERNEL, KIND_COPY, KIND_SET, KIND_PEER_COPY, 0}; *kind; ++kind)
    check(CALL(cupti, "cuptiActivityEnable", *kind), "cuptiActivityEnable");

  sem_init(&asked_to_finish, 0, 0), sem_init(&finished, 0, 0);
  sigset_t all, before;  // The thread must take none of the program's signals.
  sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&(pthread_t){0}, NULL, finisher, NULL)) say("error", "No thread could be started");
  else owner = getpid();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  atexit(finish);
  struct sigaction present;
  if (!sigaction(SIGTERM, NULL, &present) && present.sa_handler == SIG_DFL) signal(SIGTERM, on_termination);
  return 1;
}
