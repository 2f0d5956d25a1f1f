#include "../timers.cuh"

using namespace timing;

// One warp, so one SM and one clock. Lane i takes (i + 1) * stride steps of a linear congruential
// generator, and the lanes' times should lie on a line.
extern "C" __global__ void staircase(u32* states, const u32* last_states, u64* elapsed, u32 stride,
                                     u32 warm_steps, u32 multiplier, u32 increment) {
  const u32 lane = threadIdx.x;
  const u32 steps = (lane + 1) * stride;
  const u32 last = last_states[lane];
  u32 state = states[lane];  // From memory, or the compiler could work out the answer beforehand.
  u64 start = 0;
#pragma unroll 1  // Unrolled, a lane's last steps would run other code than its first.
  for (u32 step = 0; step < steps; ++step) {
    state = state * multiplier + increment;
    const u64 now = cycles();
    // Some steps in, so that neither the loads above nor a cold instruction cache are timed.
    if (step == warm_steps) start = now;
    // Inside the loop, since after it a lane may wait for the others before it reads the clock. Under a
    // condition on the data, so that the compiler can neither hoist it nor drop the steps that lead to it.
    if (state == last) elapsed[lane] = now - start;
  }
  states[lane] = state;  // Back to memory, so that the steps are needed, and the host can check them.
}

// Busy for a time. Both clocks are read just after a tick of the coarser one, at either end.
extern "C" __global__ void spin(u64* counted, u64 duration) {
  const u64 entry = nanoseconds();
  u64 first, last;
  while ((first = nanoseconds()) == entry) {}
  const u64 start = cycles();
  while ((last = nanoseconds()) - first <= duration) {}
  counted[0] = cycles() - start;
  counted[1] = last - first;
}

// The smallest step that %globaltimer is seen to take.
extern "C" __global__ void timer_step(u64* smallest, int ticks) {
  u64 least = ~0ull;
  for (u64 before = nanoseconds(); ticks > 0;) {
    const u64 now = nanoseconds();
    if (now != before) {
      least = min(least, now - before);
      before = now;
      --ticks;
    }
  }
  *smallest = least;
}

template <class Read> __device__ void time_reads(u64* out, int trips, Read read) {
  u32 sink = threadIdx.x;
  u64 start;
#pragma unroll 1  // The first pass warms the instruction cache for the second.
  for (int pass = 0; pass < 2; ++pass) {
    start = cycles();
#pragma unroll 1
    for (int trip = 0; trip < trips; ++trip) {
      repeat<64>([&] {
        const auto value = read();
        // Every bit is used, as two operands, or the read would be narrowed or go to a slow uniform register.
        sink += u32(value) * u32(value >> (8 * sizeof(value) - 32));
      });
    }
  }
  out[0] = cycles() - start;
  out[1] = 64 * trips;
  out[2] = sink;
}

// Lambdas, since a function pointer is not always inlined.
extern "C" __global__ void read_clock(u64* out, int trips) { time_reads(out, trips, [] { return short_cycles(); }); }
extern "C" __global__ void read_clock64(u64* out, int trips) { time_reads(out, trips, [] { return cycles(); }); }
extern "C" __global__ void read_globaltimer(u64* out, int trips) { time_reads(out, trips, [] { return nanoseconds(); }); }
