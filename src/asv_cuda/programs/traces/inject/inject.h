// The library that traces a user's process. The driver loads it (CUDA_INJECTION64_PATH), and so does LD_PRELOAD.
// It needs none of CUDA's headers, since it must work with whichever CUPTI the program has loaded.
// Each process writes a log of lines, and three files of records, in $ASV_CUDA_TRACE. files.py reads them.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

// Those of stacks/, if this run has that library.
__attribute__((weak)) void asv_cuda_in_driver(int is_inside);
__attribute__((weak)) void asv_cuda_on_call(int64_t time, int kind);
__attribute__((weak)) void asv_cuda_on_module(const char* cubin, size_t size);
__attribute__((weak)) void asv_cuda_on_exit(void);

#pragma GCC visibility push(hidden)

#define FIELD(type, record, place) (*(type*)((char*)(record) + (place)))
// For functions that take only integers and pointers.
#define CALL(library, function, first, ...) \
  ((int (*)(intptr_t, ...))dlsym(library, function))((intptr_t)(first), ##__VA_ARGS__)

enum { MILLISECOND = 1000000 };

// A kernel, a copy, a memset or a whole graph.
typedef struct {
  int64_t start, end;
  uint32_t variant, correlation, stream;
  uint16_t device, launcher;
} Activity;
// Any other launcher is a graph. The mark of children.c stands for the kernels that the one before it launched.
enum { BY_HOST = 0, BY_MARK = 65534, BY_DEVICE = 65535 };

// A call of the driver that starts work or waits for it.
typedef struct {
  int64_t time;
  uint32_t correlation;
  uint16_t kind, function;  // A digest of the kernel's handle, which tells apart those that share a name.
} Call;
enum { CALL_LAUNCH = 1, CALL_GRAPH = 2, CALL_COPY = 3, CALL_BLOCKING_COPY = 4, CALL_WAIT = 5, CALL_POLL = 6 };
enum { CALL_ALLOCATION = 7 };  // It has only a stack.

typedef struct {
  int64_t time, kind, key, value;
} Event;
enum {
  EVENT_PAUSE = 1,        // its end, and the processor time that the side used in it
  EVENT_ALLOCATION = 2,   // the address, and the bytes, which are zero where it is freed
  EVENT_PADDING = 3,      // the address of an allocation of our own
  EVENT_RANGE_START = 4,  // the range's id, and its name's number
  EVENT_RANGE_END = 5,    // the range's id
  EVENT_CODE = 6,         // the digests of a kernel's name and of its machine code
  EVENT_VARIABLE = 7,     // as an allocation, for a variable that a module brings
  EVENT_CALLEE = 8,       // the digests of a function's name, and of the name of one that it may call
};

// files.c
int open_files(void);
void say(const char* word, const char* text);
void keep_activity(Activity activity);
void keep_call(Call call);
void keep_event(int64_t time, int kind, int64_t key, int64_t value);
void flush_files(void);

// process.c
extern void *cupti, *driver;
int check(int status, const char* what);
int64_t now(void);
int start_thread(void* (*work)(void*));
void wait_for_gpu(void);

// activities.c
void record_activities(void);
void record_the_rest(void);

// calls.c
void follow_calls(void* subscriber);
void on_call(uint32_t id, const void* call);

// code.c
int64_t digest(const void* bytes, size_t size);
void record_code(const char* cubin, size_t size);

// children.c
void find_parents(const char* cubin, const Elf64_Shdr* calls, const Elf64_Shdr* symbols, const Elf64_Shdr* names);
void mark_end_of_children(const char* kernel, void* context, void* stream);
void forget_marks(void);
enum { MARK_VALUE = 0xa5, MARK_BYTES = 3 };

// padding.c
int64_t allocate_own(size_t bytes);
void pad_memory(int is_allocation);

// turns.c
void join_turns(void);
void begin_gpu_call(int is_launch);
void end_gpu_call(void);
void note_context(int is_made);
void note_wait(void);
void note_capture(int change);
int is_capturing(void);
void leave_turns(void);

#pragma GCC visibility pop
