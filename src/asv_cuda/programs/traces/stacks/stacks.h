// The library that says where in the user's code a process is: at each call of the driver, and at ticks of a clock.
// It is loaded beside inject/, and only in the runs that explain a failure. call_stacks.py reads its files.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
// The usual kind may allocate on its first use, which a signal handler must not.
#define OF_THREAD __thread __attribute__((tls_model("initial-exec")))
#pragma GCC visibility push(hidden)

// A process ignores this one by default, so a tick that is pending through an exec does no harm.
#define TICK SIGURG

// records.c
extern int calls_file, ticks_file;
extern OF_THREAD volatile int is_in_driver, unwinders;
int64_t now(void);
int open_files(void);
void write_stack(int file, int64_t time, int kind, int64_t weight);

// ticks.c
void start_ticks(void);
void count_launch(void);

// python.c
void hook_python(void);
void write_python_stack(void);
void ask_for_python_stack(void);

#pragma GCC visibility pop
