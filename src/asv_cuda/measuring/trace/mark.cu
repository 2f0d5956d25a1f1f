// Runs alone between two stretches of work, so that a trace can be cut into calls.
extern "C" __global__ void asv_cuda_mark() {}
