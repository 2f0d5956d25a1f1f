"""Run a command, and kill every process that it started once it ends or its caller does."""

import contextlib
import os
import resource
import signal
import sys
import time

from .system import call, libc
from .tracer import ALL_CHILDREN, Tracer
from .view import enter_view

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_STOPS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_DEADLINE = 30


def main(caller: str, mounts: str, record: str, with_lookups: str, claims: str, *command: str) -> None:
    """`mounts` is a file for `enter_view`, and the next three are for a `Tracer`. Any may be empty."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        if mounts:
            enter_view(mounts)
        call(libc.prctl, _PR_SET_CHILD_SUBREAPER, 1)
        call(libc.prctl, _PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != int(caller):
            sys.exit("The calling process has ended.")
        tracer = Tracer(record, bool(with_lookups), claims) if record else None
        parent = os.getpid()
        if not (child := os.fork()):
            _become(command, parent, tracer, mask)
        if tracer:
            tracer.attach(child)
        status = _wait_for(child, tracer)
    except OSError as error:  # The kernel kills the child, and all that is traced, when we end.
        sys.exit(f"MachineFault: {command[0]} cannot be run: {error}")
    _kill_descendants(tracer)
    if status < 0:  # End by the same signal, so that the caller can name it.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), -status)
    os._exit(status)


def _become(
    command: tuple[str, ...], parent: int, tracer: Tracer | None, mask: set[int | signal.Signals]
) -> None:
    try:
        call(libc.prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:  # It has ended already, so no signal will come.
            return
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a child would too.
            signal.signal(ignored, signal.SIG_DFL)
        if tracer:
            tracer.submit()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"MachineFault: {command[0]} cannot be run: {error}", file=sys.stderr)
    finally:
        os._exit(127)


def _wait_for(child: int, tracer: Tracer | None) -> int:
    """Returns its exit status, or minus a signal. The deadline is the caller's, which then stops us."""

    def stop(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    for number in _STOPS:
        signal.signal(number, stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    while True:
        thread, status = os.waitpid(-1, ALL_CHILDREN)
        if tracer and os.WIFSTOPPED(status):
            tracer.resume(thread, status)
        elif thread == child:
            for number in _STOPS:
                signal.signal(number, signal.SIG_IGN)
            return os.waitstatus_to_exitcode(status)


def _kill_descendants(tracer: Tracer | None) -> None:
    """The children of each process that is killed become ours, even those in a session of their own."""
    give_up = time.monotonic() + _DEADLINE
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    with contextlib.suppress(OSError):  # There is no child left.
        while time.monotonic() < give_up:
            thread, status = os.waitpid(-1, os.WNOHANG | ALL_CHILDREN)
            if tracer and thread and os.WIFSTOPPED(status):
                tracer.resume(thread, status)
            elif not thread:
                for child in _children():
                    with contextlib.suppress(OSError):
                        os.kill(child, signal.SIGKILL)
                signal.sigtimedwait({signal.SIGCHLD}, 0.1)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found
