// Python's stacks, with no header of Python's and without its lock, for which a call of the driver must not wait.
//
// At a call, faulthandler writes the thread's stack there and then. A tick may fall in the middle of the interpreter's
// own work, so it leaves that to a handler, which Python runs as soon as it safely can. We call the C functions behind
// both directly. Their two signals are never sent.
#include "stacks.h"

#define WRITE_NOW (SIGRTMAX - 1)
#define WRITE_SOON (SIGRTMAX - 2)

// It may run in the middle of any import, so it imports only what is built in.
// Python notices a signal as a function begins, when the time was still the caller's.
static const char HOOK[] =
    "exec('''\n"
    "import faulthandler, _signal\n"
    "from posix import write\n"
    "from time import time_ns\n"
    "def on_tick(number, frame):\n"
    "    lines = ['python %%d' %% time_ns()]\n"
    "    while frame and (frame.f_globals is globals() or frame.f_lasti <= 2 * bool(frame.f_code.co_freevars)):\n"
    "        frame = frame.f_back\n"
    "    while frame and len(lines) <= 100:\n"
    "        code = frame.f_code\n"
    "        lines.append('  File \"%%s\", line %%s in %%s' %% (code.co_filename, frame.f_lineno, code.co_name))\n"
    "        frame = frame.f_back\n"
    "    write(%d, chr(10).join(lines + ['']).encode('ascii', 'backslashreplace'))\n"
    "_signal.signal(%d, on_tick)\n"
    "faulthandler.register(%d, %d, all_threads=False)\n"
    "''', {})";

static int run_hook(void* unused) {
  char code[sizeof HOOK + 64];
  snprintf(code, sizeof code, HOOK, ticks_file, WRITE_SOON, WRITE_NOW, calls_file);
  ((int (*)(const char*, void*))dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags"))(code, NULL);
  return 0;
}

static void* wait_for_python(void* is_initialised) {
  while (!((int (*)(void))is_initialised)()) usleep(1000);
  ((int (*)(int (*)(void*), void*))dlsym(RTLD_DEFAULT, "Py_AddPendingCall"))(run_hook, NULL);
  return NULL;
}

void hook_python(void) {
  void* is_initialised = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  sigset_t all, before;  // The thread must take none of the program's signals.
  sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
  if (is_initialised) pthread_create(&(pthread_t){0}, NULL, wait_for_python, is_initialised);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void call_handler(int number) {
  struct sigaction present;
  if (!sigaction(number, NULL, &present) && present.sa_handler != SIG_DFL && present.sa_handler != SIG_IGN)
    present.sa_handler(number);
}

void ask_for_python_stack(void) { call_handler(WRITE_SOON); }

// A thread that runs no Python, as that of PyTorch's backward pass, works for the main one.
void write_python_stack(void) {
  call_handler(WRITE_NOW);
  if (syscall(SYS_gettid) != getpid()) ask_for_python_stack();
}
