/* The host's side of ping_pong.cu. It answers each count, and returns how many came in time. */

#include <stdatomic.h>
#include <time.h>

static long long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

unsigned answer(atomic_uint *mine, atomic_uint *theirs, unsigned rallies, unsigned patience_ms) {
  const long long give_up = milliseconds() + patience_ms;
  for (unsigned count = 1; count <= rallies; ++count) {
    for (unsigned polls = 1; atomic_load_explicit(mine, memory_order_relaxed) != count; ++polls)
      if (polls % 65536 == 0 && milliseconds() > give_up) return count - 1;
    atomic_store_explicit(theirs, count, memory_order_relaxed);
  }
  return rallies;
}
