/* The stages of a launch as C loops. The driver's calls come as pointers, so no CUDA header is needed. */

#include <stddef.h>
#include <time.h>

typedef int (*LaunchKernel)(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned shared, void *stream, void **parameters, void **extra);

struct Launch {
  LaunchKernel launch_kernel;
  int (*synchronize)(void);
  void *function;
  void **parameters;
  volatile unsigned *flag;
  double deadline;
  double seconds; /* the answer, for the whole batch */
};

enum Stage { ENQUEUE, SYNC, ASYNC, START };
enum { NEVER_STARTED = -1 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static int launch(const struct Launch *l) {
  return l->launch_kernel(l->function, 1, 1, 1, 1, 1, 1, 0, NULL, l->parameters, NULL);
}

static int until_running(struct Launch *l) {
  int status = l->synchronize();
  if (status) return status;
  *l->flag = 0;
  const double began = now();
  if ((status = launch(l))) return status;
  for (unsigned polls = 1; !*l->flag; ++polls)
    if (polls % 65536 == 0 && now() - began > l->deadline) return NEVER_STARTED;
  l->seconds += now() - began;
  return 0;
}

/* Returns the driver's first error, NEVER_STARTED, or 0. */
int batch(struct Launch *l, enum Stage stage, int count) {
  int status = l->synchronize();
  l->seconds = 0;
  if (stage == START) {
    while (count-- && !status) status = until_running(l);
    return status;
  }
  const double began = now();
  while (count-- && !status) {
    status = launch(l);
    if (stage == SYNC && !status) status = l->synchronize();
  }
  if (stage == ASYNC && !status) status = l->synchronize();
  l->seconds = now() - began;
  return status;
}
