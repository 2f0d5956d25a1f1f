// The text under a chart: the commit that is being read, and each trace's value there. It is also the legend.
"use strict";

const Readout = (() => {
  const { el } = Dom;

  function valueOf(point, unit) {
    if (!point) return "not measured";
    return point.failed ? "failed" : point.skipped ? "skipped" : Format.amount(point.value, unit);
  }

  function details(trace, point) {
    if (!Number.isFinite(point?.value)) return [];
    const { previous, commit } = point;
    const amount = (value) => Format.amount(value, trace.case.series.unit);
    const since = () =>
      `${Format.change(previous.value, point.value)} since ${previous.commit.hash.slice(0, 8)}`;
    return [
      point.low < point.high && `middle half ${amount(point.low)} to ${amount(point.high)}`,
      previous && Dom.link(Address.comparison(trace.line, previous.commit, commit), since()),
      point.isOnNewNode && `on another ${trace.line.nodeNoun}`,
      point.disturbed && el("span", { class: "warn" }, "from a disturbed run"),
      ...trace.changes.filter((change) => change.bad === commit).map(Events.describe),
    ].filter(Boolean);
  }

  // Machines often measure different commits, so a trace with no point here gives its last value.
  function lastValue(trace, depth) {
    const point = [...trace.points.values()].findLast(
      (each) => each.commit.depth < depth && Number.isFinite(each.value),
    );
    return (
      point && el("span", {}, `last ${valueOf(point, trace.case.series.unit)}, at `, Dom.commit(point.commit))
    );
  }

  function row(trace, name, commit) {
    const point = trace.points.get(commit.depth);
    // Two branches have different commits at one depth.
    const elsewhere = point && point.commit !== commit && el("span", {}, "at ", Dom.commit(point.commit));
    const notes = (point ? [elsewhere, ...details(trace, point)] : [lastValue(trace, commit.depth)]).filter(
      Boolean,
    );
    const exact = Number.isFinite(point?.value) && String(point.value);
    return el(
      "li",
      {},
      Styles.swatch(trace),
      el("span", { class: "name" }, Dom.breakable(name)),
      el(
        "b",
        { class: `n ${!point ? "faint" : point.failed ? "bad" : ""}`, title: exact },
        valueOf(point, trace.case.series.unit),
      ),
      el(
        "small",
        {},
        notes.map((note, at) => [at ? " · " : "", note]),
      ),
    );
  }

  // Says only what tells a trace from the others, since the chart's title says the rest.
  function nameOf(trace, traces) {
    const varies = (of) => traces.some((other) => of(other) !== of(trace));
    const ofCase = varies((each) => each.case.series) ? trace.case.label : trace.case.params.join(", ");
    if (!varies((each) => each.case)) return trace.line.label;
    return varies((each) => each.line) ? `${ofCase} on ${trace.line.label}` : ofCase;
  }

  function content(traces, commit) {
    const about = [Format.day(commit.date), ...commit.tags, commit.subject].join(" · ");
    return [
      el("p", { class: "commit" }, Dom.commit(commit), " ", about),
      el(
        "ul",
        {},
        traces.map((trace) => row(trace, nameOf(trace, traces), commit)),
      ),
    ];
  }

  // The same in one sentence, for a screen reader.
  function spoken(traces, commit) {
    const values = traces.map((trace) => valueOf(trace.points.get(commit.depth), trace.case.series.unit));
    const about = [commit.hash.slice(0, 8), Format.day(commit.date), commit.subject];
    return `${values.join(", ")} at ${about.join(", ")}`;
  }

  return { content, spoken, nameOf };
})();
