"""Give the site's regression list and feed each benchmark's own limit, and only what a commit can cause."""

import re
from collections.abc import Iterator
from typing import Any

from asv.plugins.regressions import _GraphDataFilter

from ..rounds.cases import Benchmark, cases_of, is_ours


def apply() -> None:
    stock = _GraphDataFilter.get_graph_data

    def gated_only(self: Any, graph: Any, benchmark: Benchmark) -> Iterator[Any]:
        if not is_ours(benchmark):
            yield from stock(self, graph, benchmark)
        elif benchmark["gated"]:
            cases = cases_of(benchmark)
            for index, name, steps, threshold in stock(self, graph, benchmark):
                configured = any(re.match(pattern, name) for pattern in self.conf.regressions_thresholds)
                if not cases[index or 0].is_control:
                    yield index, name, steps, threshold if configured else benchmark["limit"]

    _GraphDataFilter.get_graph_data = gated_only
