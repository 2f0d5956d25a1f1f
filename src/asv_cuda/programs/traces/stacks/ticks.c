// Sample the main thread, and each that calls the driver, by the wall clock. So a sleep counts as much as work does.
#include "stacks.h"

// $ASV_CUDA_TICKS: the nanoseconds between ticks, before and after that many launches, and asv-cuda's pid.
#define PLAN "%" SCNd64 " %" SCNd64 " %" SCNd64 " %d"
static int64_t early_interval, late_interval, early_launches;
static OF_THREAD struct {
  timer_t timer;
  int64_t last, count;
  unsigned seed;
} own;

// At random, so as not to keep step with the program's loop.
static void set_timer(void) {
  int64_t interval = early_launches > 0 ? early_interval : late_interval;
  int64_t delay = interval / 2 + rand_r(&own.seed) % interval;
  own.last = now();
  timer_settime(own.timer, 0, &(struct itimerspec){.it_value = {delay / 1000000000, delay % 1000000000}}, NULL);
}

static void on_tick(int number, siginfo_t* sender, void* context) {
  if (sender->si_code != SI_TIMER || !own.last) return;
  int kept_errno = errno;
  int64_t time = now();
  if (!unwinders) write_stack(ticks_file, time, is_in_driver, time - own.last);
  if (syscall(SYS_gettid) == getpid()) ask_for_python_stack();
  ++own.count;
  set_timer();
  errno = kept_errno;
}

// For the calling thread.
void start_ticks(void) {
  if (own.last) return;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK};
  event._sigev_un._tid = syscall(SYS_gettid);
  if (!timer_create(CLOCK_MONOTONIC, &event, &own.timer)) set_timer();
}

void count_launch(void) { --early_launches; }

// Its ticks start if it calls the driver.
static void in_child_of_fork(void) { own.last = 0, open_files(); }

__attribute__((constructor)) static void start(void) {
  const char* plan = getenv("ASV_CUDA_TICKS");
  int caller;  // Its child is our own supervisor, whose wait a tick would restart just as SIGTERM should end it.
  if (!plan || sscanf(plan, PLAN, &early_interval, &late_interval, &early_launches, &caller) < 4) return;
  if (getppid() == caller || !open_files()) return;
  sigaction(TICK, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  pthread_atfork(NULL, NULL, in_child_of_fork);
  hook_python();
  start_ticks();
}

// The kernel does not restart a sleep after a signal, so a tick would cut it short.
EXPORTED int nanosleep(const struct timespec* length, struct timespec* left) {
  struct timespec rest = *length;
  int64_t ticks;
  do ticks = own.count, errno = clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){rest.tv_sec, rest.tv_nsec}, &rest);
  while (errno == EINTR && own.count != ticks);
  if (left) *left = rest;
  return errno ? -1 : 0;
}

EXPORTED int usleep(useconds_t length) {
  return nanosleep(&(struct timespec){length / 1000000, length % 1000000 * 1000}, NULL);
}

EXPORTED unsigned sleep(unsigned seconds) {
  struct timespec left;
  return nanosleep(&(struct timespec){seconds, 0}, &left) ? left.tv_sec : 0;
}
