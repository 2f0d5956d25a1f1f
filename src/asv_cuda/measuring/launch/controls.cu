// The instrument's own kernels: the controls that no commit can change, and the probes.
// Every stored ratio is a multiple of a control here. An edit to one needs new series versions.

#include "../timers.cuh"

#define ARRAYS_3 float*, float*, float*
#define ARRAYS_15 ARRAYS_3, ARRAYS_3, ARRAYS_3, ARRAYS_3, ARRAYS_3

extern "C" __global__ void control_0() {}
extern "C" __global__ void control_3(float*, float*, int) {}
extern "C" __global__ void control_16(ARRAYS_15, int) {}
extern "C" __global__ void control_64(ARRAYS_15, ARRAYS_15, ARRAYS_15, ARRAYS_15, ARRAYS_3, int) {}

// An empty kernel leaves nothing to check, so a path first proves with this one that it launches.
extern "C" __global__ void accumulate(int* total, int amount) { *total += amount; }

// Tells the host, through mapped memory, that it is running.
extern "C" __global__ void announce(volatile unsigned* flag) { *flag = 1; }

// Holds a stream until the host sets flags[0]. If that never comes, it sets flags[1] and lets go.
extern "C" __global__ void hold(volatile unsigned* flags, timing::u64 patience) {
  const timing::u64 give_up = timing::nanoseconds() + patience;
  while (!flags[0]) {
    if (timing::nanoseconds() > give_up) {
      flags[1] = 1;
      return;
    }
  }
}
