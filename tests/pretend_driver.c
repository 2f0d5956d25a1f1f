/* Enough of libcuda and NVML to be listed and named. It can run nothing. The environment says what it is. */

#include <stdlib.h>
#include <string.h>

int cuInit(int flags) { return getenv("PRETEND_GPU") ? 0 : 100; }
int cuGetErrorName(int status, const char **name) { return *name = "CUDA_ERROR_NO_DEVICE", 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int size, int device) { return strcpy(name, getenv("PRETEND_GPU")), 0; }
int cuDeviceGetUuid(char *uuid, int device) { return memset(uuid, 7, 16), 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int nvmlInitWithFlags(int flags) { return 0; }
int nvmlSystemGetDriverVersion(char *text, int size) { return strcpy(text, getenv("PRETEND_DRIVER")), 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { return *active = 0; }
int cuCtxGetCurrent(void **context) { return *context = NULL, 0; }
