// Two players pass a rising count. Each polls its own mailbox and writes to the other's, at system scope,
// so the same kernel plays between SMs, between GPUs, and against the host (host_player.c).

#include "on_sm.cuh"

using namespace timing;

struct Outcome {
  u64 nanoseconds, answered;
};

__device__ __forceinline__ void send(u32* mailbox, u32 count) {
  asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(mailbox), "r"(count) : "memory");
}

__device__ __forceinline__ bool receive(const u32* mailbox, u32 count, u64 give_up) {
  for (u32 polls = 1;; ++polls) {
    u32 seen;
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(seen) : "l"(mailbox) : "memory");
    if (seen == count) return true;
    if (polls % 256 == 0 && nanoseconds() > give_up) return false;  // Seldom, or the clock read would be timed.
  }
}

extern "C" __global__ void play(u32 sm, u32* claim, const u32* mine, u32* theirs, int serves, u32 lead, u32 rallies,
                                u64 patience, Outcome* outcome) {
  if (!is_chosen_block(sm, claim) || threadIdx.x > 0) return;
  const u64 give_up = nanoseconds() + patience;
  u64 start = 0;
  u32 count = 0;
  while (count < lead + rallies) {
    if (count == lead) start = nanoseconds();  // The first rallies wait for the other player to start.
    if (serves) send(theirs, count + 1);
    if (!receive(mine, count + 1, give_up)) break;
    if (!serves) send(theirs, count + 1);
    ++count;
  }
  *outcome = {nanoseconds() - start, count};
}
