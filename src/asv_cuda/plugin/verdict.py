"""The verdict of `asv continuous`: only gated series can fail it, and skips cannot pass it."""

import sys
from collections.abc import Iterator
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.commands.compare import Compare, unroll_result
from asv.console import log

Rows = list[tuple[Any, ...]]
"""For each benchmark: name, params, values, statistics, samples, version, machine and environment."""


def _measured(rows: Rows) -> Iterator[tuple[str, str]]:
    for name, params, values, *_, env_name in rows:
        for case, value in unroll_result(name, params, values):
            if not util.is_na(value):
                yield case, env_name


def apply() -> None:
    print_table = Compare.print_table

    def judge(
        conf: Any, *hashes: str, resultset_1: Any = None, resultset_2: Any = None, **options: Any
    ) -> Any:
        if resultset_1 is None:  # `asv compare`, which gives no verdict
            return print_table(conf, *hashes, **options)
        before, after = list(resultset_1), list(resultset_2)
        benchmarks = Benchmarks.load(conf)

        def table(title: str, *, gated: bool) -> tuple[bool, bool]:
            old, new = (
                [r for r in rows if benchmarks[r[0]].get("gated", True) == gated] for rows in (before, after)
            )
            if not old:
                return False, False
            print(f"\n{title}")
            return print_table(conf, *hashes, resultset_1=old, resultset_2=new, **options)

        table("Shown only. These never fail the comparison:", gated=False)
        worsened, improved = table("Gated:", gated=True)
        had, has = set(_measured(before)), set(_measured(after))
        if had - has:
            lost = "\n".join(sorted({case for case, _ in had - has}))
            log.error(f"Measured before, and skipped now:\n{lost}")
            log.flush()
        elif not had:
            log.error("Nothing was compared: the base has a value for none of the selected cases.")
            sys.exit(2)
        return worsened or bool(had - has), improved

    Compare.print_table = staticmethod(judge)
