"""Keep the series that are only shown out of the site's regression list and feed."""

from typing import Any

from asv.plugins.regressions import _GraphDataFilter

from ..rounds.cases import Benchmark


def apply() -> None:
    stock = _GraphDataFilter.get_graph_data

    def gated_only(self: Any, graph: Any, benchmark: Benchmark) -> Any:
        return stock(self, graph, benchmark) if benchmark.get("gated", True) else ()

    _GraphDataFilter.get_graph_data = gated_only
