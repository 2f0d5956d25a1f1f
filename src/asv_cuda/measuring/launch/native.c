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

static int until_running(const struct Launch *l, double *stamps) {
  *l->flag = 0;
  stamps[0] = now();
  const int status = launch(l);
  for (unsigned polls = 1; !status && !*l->flag; ++polls)
    if (polls % 65536 == 0 && now() - stamps[0] > l->deadline) return NEVER_STARTED;
  stamps[1] = now();
  return status;
}

/* Fills count + 1 stamps. Returns the driver's first error, NEVER_STARTED, or 0. */
int batch(const struct Launch *l, enum Stage stage, int count, double *stamps) {
  int status = l->synchronize();
  if (stage == START && !status) return until_running(l, stamps);
  stamps[0] = now();
  for (int place = 1; place <= count && !status; ++place) {
    status = launch(l);
    if (!status && (stage == SYNC || (stage == ASYNC && place == count))) status = l->synchronize();
    stamps[place] = now();
  }
  return status;
}
