// What the marks on a chart mean. It lists those that the chart has, and no others.
"use strict";

const Key = (() => {
  const { el } = Dom;
  const EVENTS = {
    bad: "open event",
    warn: "open event, perhaps the machine's doing",
    faint: "event that needs no action",
    good: "improvement",
  };

  function of(traces, marks) {
    const having = (holds) => traces.find(({ points }) => [...points.values()].some(holds));
    const moved = having((point) => point.isOnNewNode);
    const entries = [
      having((point) => point.low < point.high) && ["▒", "", "middle half of the samples"],
      moved && ["◇", "", `first value from another ${moved.line.nodeNoun}`],
      having((point) => point.failed) && ["×", "bad", "failed"],
      ...Object.entries(EVENTS).map(
        ([tone, text]) => marks.some((mark) => mark.tone === tone) && ["▼", tone, text],
      ),
    ];
    const item = ([sign, tone, text]) => el("li", {}, el("span", { class: tone }, sign), ` ${text}`);
    return el("ul", { class: "key" }, entries.filter(Boolean).map(item));
  }

  return { of };
})();
