"""A test's program imports this to launch made-up kernels through pretend_cupti.c.

The GPU has a clock of its own, an hour behind the host's, so the host's load never changes the steady part.
"""

import ctypes
import itertools
import mmap
import os
import struct
import time

cuda = ctypes.CDLL("libcuda.so.1")
cuda.pretend_start()
with open(os.path.dirname(__file__) + "/dev/nvidia-uvm", "rb") as _device:  # noqa: PTH120, PTH123
    _context = mmap.mmap(_device.fileno(), 0, prot=mmap.PROT_READ)
os.close(os.open(_device.name, os.O_RDONLY))
_long, _numbers = ctypes.c_uint64, itertools.count(1)
_names, _loaded, _now = {}, set(), time.time_ns() - 3600 * 10**9
_NOISE = 1 + (os.urandom(1)[0] - 128) / 1e6


def call(name, argument=0, result=0, kernel=None):
    cuda.pretend_call(name.encode(), _long(argument), result, kernel)


def _text(name):
    """Never freed, since the last records are read after Python has ended."""
    if name not in _names:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_names.setdefault(name, name.encode())))
    return _names[name]


def _span(microseconds, after=0):
    global _now
    start = _now + round(1000 * after)
    _now = start + round(1000 * microseconds * _NOISE)
    return _long(start), _long(_now)


def _load(name, code):
    """A cubin of two sections: the kernel's code, and their names."""
    names = f"\0.text.{name}\0".encode()
    header = struct.pack("<4s36xQ12xHH", b"\x7fELF", 64, 2, 1)
    sections = struct.pack("<I20xQQ24x", 1, 192, 8) + struct.pack("<I20xQQ24x", 0, 200, len(names))
    cubin = header + sections + struct.pack("<q", code) + names
    cuda.pretend_module(cubin, _long(len(cubin)))


def launch(
    name, microseconds, count=100, *, after=0, device=0, stream=7, grid=1, block=32, graph=0, code=None
):
    """`after` is the gap before each, or minus an overlap. `code` stands for its machine code."""
    if code is not None and (name, code) not in _loaded:
        _loaded.add((name, code))
        _load(name, code)
    for number in range(count):
        if not (graph and number):
            call("cuGraphLaunch" if graph else "cuLaunchKernel", code or 1, 0, _text(name))
        cuda.pretend_kernel(_text(name), *_span(microseconds, after), device, stream, grid, block, graph)


def children(microseconds):
    """The last kernel launches some, which CUPTI does not see."""
    cuda.pretend_memset(_span(microseconds)[1])


def load(path):
    with open(path, "rb") as file:  # noqa: PTH123
        cuda.pretend_module(cubin := file.read(), _long(len(cubin)))


def upload(microseconds, count=1, *, size=1000, kind=1):
    for _ in range(count):
        call("cuMemcpyHtoDAsync_v2")
        cuda.pretend_upload(*_span(microseconds), _long(size), kind)


def idle(microseconds):
    _span(microseconds)


def wait():
    call("cuStreamSynchronize")


def allocate(megabytes):
    call("cuMemAlloc_v2")
    cuda.pretend_memory(
        _long(time.time_ns()), _long(address := next(_numbers) << 40), _long(megabytes * 10**6)
    )
    return address


def load_variable():
    cuda.pretend_memory(_long(time.time_ns()), _long(next(_numbers) << 40), _long(4))


def free(address):
    cuda.pretend_memory(_long(time.time_ns()), _long(address), _long(0))


def push(name):
    cuda.pretend_marker(_long(time.time_ns()), number := next(_numbers), _text(name))
    return number


def pop(number):
    cuda.pretend_marker(_long(time.time_ns()), number, None)


def tune(name, candidates, steps=100, choose=min):
    """As Triton does. `candidates` has the microseconds at each block size."""
    for block, microseconds in candidates.items():
        idle(300)
        for repeats in (1, 5, 20):
            for _ in range(repeats):
                launch("clear_cache", 30, 1)
                launch(name, microseconds, 1, block=block, code=block)
            wait()
    block = choose(candidates, key=candidates.get)
    launch(name, candidates[block], steps, block=block, code=block)
