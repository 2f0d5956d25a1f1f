"""Keep two commands that run at once from writing one file, or listening at one address."""

import fcntl
import os
import sys
import zlib

_MADE_FOR_SHARING = (
    b"/__pycache__/",
    b"/.pytest_cache/",
    b"/.nv/",
    b".lock/",
    b"/cuda-uvmfd-",
    b"/dev/shm/cuda",
    os.path.realpath(os.environb.get(b"UV_CACHE_DIR") or b"/.cache/uv") + b"/",
)
_UNIX, _INTERNET = 1, (2, 10)


class Claims:
    """Each is a lock on one byte of a file that both commands' supervisors have. It lasts until they end."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def take(self, path: bytes) -> None:
        """If the other command has claimed it, wait for that to end. The caller has the deadline."""
        if is_shareable(path):
            return
        folder, _, name = path.rpartition(b"/")
        try:  # In a mount namespace, one path is another folder for each side.
            status = os.stat(folder or b"/")
            path = b"%d %d %s" % (status.st_dev, status.st_ino, name)
        except OSError:
            pass
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX, 1, zlib.crc32(path))
        except OSError:  # The other is already waiting for us.
            return


def is_shareable(path: bytes) -> bool:
    is_device = path.startswith((b"/dev/", b"/proc/", b"/sys/")) and not path.startswith(b"/dev/shm/")
    return is_device or any(sign in path + b"/" for sign in _MADE_FOR_SHARING)


def address_of(socket_address: bytes) -> bytes:
    """As a path. It is empty where the system chooses the address."""
    family, rest = int.from_bytes(socket_address[:2], sys.byteorder), socket_address[2:]
    if family in _INTERNET and (port := int.from_bytes(rest[:2], "big")):
        return b"/port/%d" % port
    name = rest.strip(b"\0").partition(b"\0")[0]
    return b"/socket/" + name.lstrip(b"/") if family == _UNIX and name else b""
