"""The ways in which a measurement can end without a value."""

import errno

INTERRUPTED = 130
"""The exit status after Ctrl-C, as a shell gives it."""
MACHINE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG, errno.ENFILE)
"""The system's errors that are the machine's fault, whatever code meets them."""


class Problem(Exception):
    """A failure whose message gives the cause and the cure, so it is shown without a traceback."""


class MachineFault(Problem):
    """The machine failed, as with a full disk. That says nothing about the commit being measured."""


class NothingSelected(Problem):
    """The options choose no case."""


class CompileError(Problem):
    """The compiler rejected a source."""


class ProgramFailure(Problem):
    """The user's own build or program failed, hung, or gave nothing to measure."""


class ForeignCode(Problem):
    """A side used a copy of the repository's files that is not its own, so its values mean nothing."""


class WrongResult(Problem):
    """The code under test computed something else, or nothing."""


class NoTrace(MachineFault):
    """CUPTI is missing, or cannot be used."""


class DeviceHang(Problem):
    """The GPU passed a deadline and is still busy, so this process cannot measure again."""


class Skip(NotImplementedError):
    """The case cannot be measured here, for the stated reason. The base class is asv's signal to skip."""
