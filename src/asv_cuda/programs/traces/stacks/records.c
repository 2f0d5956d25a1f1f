// What inject/ calls, and the files that follow from it: stacks, the loaded libraries, and the wanted cubins.
#include "stacks.h"

#include <execinfo.h>
#include <limits.h>
#include <link.h>

enum { MOST_FRAMES = 128, FIRST_DESCRIPTOR = 900, KINDS = 8, LAST_KIND_OF_LAUNCH = 4, KIND_ALLOCATION = 7 };
enum { MOST_CALLS = 2000, MOST_ALLOCATIONS = 20000 };

int calls_file = -1, ticks_file = -1;
OF_THREAD volatile int is_in_driver, unwinders;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

// With a high number, so that a program which closes all its files never gets it for one of its own.
static int open_file(const char* suffix) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d.%s", getenv("ASV_CUDA_TRACE"), getpid(), suffix);
  int low = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
  int file = fcntl(low, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
  close(low);
  return file;
}

// A child of a fork keeps its parent's numbers, since Python holds them too.
static int reopen(int* file, const char* suffix) {
  int fresh = open_file(suffix);
  if (*file < 0) *file = fresh;
  else dup3(fresh, *file, O_CLOEXEC), close(fresh);
  return fresh >= 0;
}

int open_files(void) {
  pthread_mutex_init(&lock, NULL);
  backtrace(&(void*){NULL}, 1);  // Its first call loads a library, which a signal handler must not.
  return reopen(&calls_file, "call-stacks") && reopen(&ticks_file, "tick-stacks");
}

// An unwinder takes the loader's lock through this. A tick that unwound meanwhile could wait for its own thread.
EXPORTED int dl_iterate_phdr(int (*visit)(struct dl_phdr_info*, size_t, void*), void* data) {
  static __typeof__(dl_iterate_phdr)* real;
  ++unwinders;
  if (!real) real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
  int result = real(visit, data);
  --unwinders;
  return result;
}

void write_stack(int file, int64_t time, int kind, int64_t weight) {
  void* frames[MOST_FRAMES];
  char line[17 * MOST_FRAMES + 80];
  ++unwinders;
  int count = backtrace(frames, MOST_FRAMES), thread = syscall(SYS_gettid);
  --unwinders;
  char* end = line + sprintf(line, "@ %" PRId64 " %d %d %" PRId64, time, thread, kind, weight);
  for (int place = 0; place < count; ++place) end += sprintf(end, " %" PRIxPTR, (uintptr_t)frames[place]);
  *end++ = '\n';
  (void)!write(file, line, end - line);
}

EXPORTED void asv_cuda_in_driver(int is_inside) { is_in_driver = is_inside; }

// Stacks are slow to take. Once a kind has had many, one is taken at random from ever more calls, and stands for all.
EXPORTED void asv_cuda_on_call(int64_t time, int kind) {
  static int64_t seen[KINDS];
  static unsigned seed;
  if (calls_file < 0) return;
  pthread_mutex_lock(&lock);
  start_ticks();
  if (kind <= LAST_KIND_OF_LAUNCH) count_launch();
  int64_t weight = 1 + seen[kind]++ / (kind == KIND_ALLOCATION ? MOST_ALLOCATIONS : MOST_CALLS);
  if (rand_r(&seed) % weight == 0) {
    write_stack(calls_file, time, kind, weight);
    write_python_stack();
  }
  pthread_mutex_unlock(&lock);
}

EXPORTED void asv_cuda_on_module(const char* cubin, size_t size) {
  static int count;
  for (const char* name = getenv("ASV_CUDA_KERNELS"); name && *name; name += strspn(name, ",")) {
    size_t length = strcspn(name, ",");
    if (memmem(cubin, size, name, length)) {
      char suffix[32];
      snprintf(suffix, sizeof suffix, "%d.cubin", __sync_fetch_and_add(&count, 1));
      int file = open_file(suffix);
      (void)!write(file, cubin, size);
      close(file);
      return;
    }
    name += length;
  }
}

static int list_library(struct dl_phdr_info* library, size_t size, void* file) {
  char path[PATH_MAX];
  if (!realpath(*library->dlpi_name ? library->dlpi_name : "/proc/self/exe", path)) return 0;
  for (const ElfW(Phdr)* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part) {
    uintptr_t bias = library->dlpi_addr, start = bias + part->p_vaddr;
    if (part->p_type == PT_LOAD && part->p_flags & PF_X)
      dprintf(*(int*)file, "%" PRIuPTR " %" PRIuPTR " %" PRIuPTR " %s\n", start, start + part->p_memsz, bias, path);
  }
  return 0;
}

// The program itself comes first.
EXPORTED void asv_cuda_on_exit(void) {
  int file = open_file("libraries");
  dl_iterate_phdr(list_library, &file);
  close(file);
}
