"""Measure one cell of the peer matrix.

A remote load follows pointers as nvbandwidth does, but in a random order where that has a fixed stride.
Its loads are at system scope, so the source's L1 cannot serve them.
"""

import functools

import cupy

from ...errors import Skip
from . import chase, ping_pong, sms
from .levels import Latency
from .pairing import HOST, LOAD, PING_PONG, Topology, ordinal

_SIZE = 2 << 20
_SMS, _STEPS = 8, 512


def topology() -> Topology:
    return Topology(cupy.cuda.runtime.getDeviceCount(), cupy.cuda.runtime.deviceCanAccessPeer)


def connect(kind: str, source: str, target: str) -> None:
    """Ready a cell, or skip it with the reason."""
    if reason := topology().obstacle(kind, source, target):
        raise Skip(reason)
    if (kind, target) == (PING_PONG, HOST):
        ping_pong.host_player()
    for link in topology().links(kind, source, target):
        _enable(*link)


def seconds(kind: str, source: str, target: str) -> float:
    with cupy.cuda.Device(ordinal(source)):
        return _load(target) if kind == LOAD else _ping_pong(target)


def _load(target: str) -> float:
    """The target writes the cycle. The source verifies all of it, and then follows it past its own caches."""
    with cupy.cuda.Device(None if target == HOST else ordinal(target)):
        cycle = chase.Cycle(_SIZE, on_host=target == HOST)
    return Latency.of(cycle.warm_latency(sms.spread(_SMS), _STEPS, coherent=True)).seconds


def _ping_pong(target: str) -> float:
    server = ping_pong.Player(sms.ids()[0])
    if target == HOST:
        return ping_pong.with_host(server)
    with cupy.cuda.Device(ordinal(target)):
        partner = ping_pong.Player(sms.ids()[-1])
    return ping_pong.between(server, partner)


@functools.cache
def _enable(source: int, target: int) -> None:
    with cupy.cuda.Device(source):
        cupy.cuda.runtime.deviceEnablePeerAccess(target)
