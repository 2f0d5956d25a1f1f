"""Which cells the peer matrix has, and which of them can be measured. Needs no GPU."""

from collections.abc import Callable
from dataclasses import dataclass

HOST = "host"
NO_ACCESS = "no peer access"
LOAD, PING_PONG = "load", "ping_pong"


def names(count: int) -> list[str]:
    return [f"gpu{ordinal}" for ordinal in range(count)]


def ordinal(name: str) -> int:
    return int(name.removeprefix("gpu"))


@dataclass(frozen=True)
class Topology:
    count: int
    can_access: Callable[[int, int], bool]

    def cells(self) -> list[tuple[str, str]]:
        """Every GPU as the source, with every GPU and the host as the target."""
        return [(source, target) for source in names(self.count) for target in (*names(self.count), HOST)]

    def links(self, kind: str, source: str, target: str) -> list[tuple[int, int]]:
        """Each (from, to) that needs peer access. A load goes one way, and a ping-pong writes both ways."""
        if target in (source, HOST):
            return []
        link = ordinal(source), ordinal(target)
        return [link, (link[1], link[0])] if kind == PING_PONG else [link]

    def obstacle(self, kind: str, source: str, target: str) -> str | None:
        if not {source, target} <= {*names(self.count), HOST}:
            return f"only {self.count} GPU{' is' if self.count == 1 else 's are'} visible"
        if not all(self.can_access(*link) for link in self.links(kind, source, target)):
            return NO_ACCESS
        return None
