// The view of chosen cases through history: a chart for each unit, with the machines and the events.
"use strict";

const HistoryView = (() => {
  const { el } = Dom;
  const TRACES_AT_FIRST = 6;
  const MOST_TRACES = 24;

  function welcome(lines) {
    const sizes = [
      [Catalog.cases, "case"],
      [[...new Set(Catalog.lines.flatMap((line) => line.measured))], "measured commit"],
      [Catalog.lines, "machine"],
    ];
    const text = "Choose a case to see its history. Tick several to overlay them.";
    const facts = sizes.map(([all, noun]) => Format.count(all.length, noun)).join(" · ");
    return {
      title: "Cases",
      lines,
      content: el("div", { class: "card" }, el("p", {}, text), el("p", { class: "faint" }, facts)),
    };
  }

  // With none in the address: as many as leave the chart readable, and enough to show every case.
  // Those on which a case is still slower come first.
  function linesFor(cases, having) {
    const asked = [...new Set(Address.read().getAll("machine"))].map(Catalog.findLine);
    if (asked.length) return asked;
    const isSlower = (line) => line.changes.some((each) => each.isOpen && cases.includes(each.case));
    const ranked = having.toSorted((a, b) => isSlower(b) - isSlower(a));
    const first = ranked.slice(0, Math.max(1, Math.floor(TRACES_AT_FIRST / cases.length)));
    return [...new Set([...first, ...cases.map((each) => ranked.find((line) => line.columns.has(each)))])];
  }

  function machines(offered, lines) {
    function choice(line) {
      const isOn = lines.includes(line);
      const next = isOn ? lines.filter((each) => each !== line) : [...lines, line];
      const tick = el("input", {
        id: `machine-${line.number}`,
        type: "checkbox",
        checked: isOn,
        disabled: !next.length,
        onchange: () => Address.go({ machine: next.map((each) => each.id) }),
      });
      const only = Dom.button(`only-${line.number}`, "only", () => Address.go({ machine: line.id }), {
        class: "small",
      });
      return el("li", {}, el("label", {}, tick, line.label), only);
    }
    const legend = el("legend", {}, `Machines: ${lines.length} of ${offered.length} shown`);
    return offered.length > 1 && el("fieldset", { class: "card" }, legend, el("ul", {}, offered.map(choice)));
  }

  function chosenCases(cases) {
    function item(one) {
      const remove = () => Address.go({ case: cases.filter((each) => each !== one).map((each) => each.id) });
      const button = Dom.button(null, "remove", remove, {
        class: "small",
        "aria-label": `Remove ${one.label}`,
      });
      return el("li", {}, el("span", {}, Dom.breakable(one.label)), button);
    }
    return (
      cases.length > 1 &&
      el("fieldset", { class: "card" }, el("legend", {}, "Cases"), el("ul", {}, cases.map(item)))
    );
  }

  // The same case in the series' other versions, or all of a version's cases if their parameters differ.
  function otherVersions(one) {
    const nameOf = (series) => series.replacedBy ?? series.name;
    const others = Catalog.cases.filter(
      ({ series }) => series !== one.series && nameOf(series) === nameOf(one.series),
    );
    return [...Map.groupBy(others, (other) => other.series)].map(([series, own]) => {
      const same = own.find((other) => String(other.params) === String(one.params));
      const address = Address.of(same ? { case: same.id } : { search: series.name });
      return Dom.link(address, Dom.breakable(same?.label ?? series.name));
    });
  }

  function versions(cases) {
    const links = cases.length === 1 ? otherVersions(cases[0]) : [];
    const text =
      "Values of another version or unit are kept apart, since they cannot be compared with these:";
    return (
      links.length > 0 &&
      el(
        "div",
        { class: "card versions" },
        text,
        el(
          "ul",
          {},
          links.map((link) => el("li", {}, link)),
        ),
      )
    );
  }

  function chartOf(traces, number, kind, zoom, reading) {
    const distinct = (of) => [...new Set(traces.map(of))];
    const [cases, series] = [distinct((each) => each.case), distinct((each) => each.case.series)];
    const lines = distinct((each) => each.line);
    const scale = Scale.of(kind, traces);
    const title =
      cases.length === 1 ? cases[0].label : series.length === 1 ? series[0].name : `${cases.length} cases`;
    const caption = [
      series.length === 1 && series[0].title,
      scale.isRelative ? "change from the first value shown" : Format.ratio(series[0]) || series[0].unit,
      `${series[0].higherIsBetter ? "higher" : "lower"} is better`,
      distinct((trace) => Format.limit(trace.case))
        .join(" or ")
        .replaceAll("or limit", "or"),
      lines.length === 1 && cases.length > 1 && lines[0].label,
      scale.note,
    ];
    return Chart.create({
      id: `chart-${number}`,
      title,
      caption: caption.filter(Boolean).join(" · "),
      traces,
      scale,
      zoom,
      reading,
    });
  }

  // Values in different units or versions, or better in different directions, never share an axis.
  function chartsOf(traces, kind, zoom, reading) {
    const groups = Map.groupBy(traces, ({ case: { series } }) =>
      JSON.stringify([series.higherIsBetter, series.unit, series.replacedBy && series.name]),
    );
    return [...groups.values()]
      .filter((group) => group.some((trace) => trace.points.size))
      .map((group, number) => chartOf(group, number, kind, zoom, reading));
  }

  function absences(cases, traces) {
    const absent = cases.filter((one) => !traces.some((trace) => trace.case === one && trace.points.size));
    return absent.map((one) =>
      el("p", { class: "card warn" }, `${one.label} was not run on these machines and commits.`),
    );
  }

  async function load(cases, lines) {
    const pairs = cases.flatMap((one) =>
      lines.filter((line) => line.columns.has(one)).map((line) => [one, line]),
    );
    if (pairs.length > MOST_TRACES) {
      const fewer = Address.changed({
        case: cases.slice(0, MOST_TRACES).map((each) => each.id),
        machine: lines[0].id,
      });
      throw new Problem(`${pairs.length} lines are too many to tell apart. The most is ${MOST_TRACES}.`, [
        fewer,
        "Show fewer",
      ]);
    }
    const range = Zoom.range();
    return Styles.assign(await Promise.all(pairs.map(([one, line]) => Traces.load(one, line, range))));
  }

  function tools(kind, zoom) {
    const scale = Dom.field(
      "Scale",
      Dom.select("scale", Scale.KINDS, kind, (chosen) => Address.go({ scale: chosen })),
    );
    return el("div", { class: "tools" }, scale, el("div", { class: "buttons" }, Zoom.buttons(zoom)));
  }

  async function build(fields) {
    const cases = [...new Set(fields.getAll("case"))].map(Catalog.findCase);
    if (!cases.length) return welcome(fields.getAll("machine").map(Catalog.findLine));
    const kind = fields.get("scale") ?? "";
    if (!Scale.KINDS.some(([known]) => known === kind)) {
      throw new Problem(`There is no scale ${kind}.`, [
        Address.changed({ scale: null }),
        "Use the linear scale",
      ]);
    }
    const having = Catalog.lines.filter((line) => cases.some((each) => line.columns.has(each)));
    const lines = linesFor(cases, having);
    const traces = await load(cases, lines);
    const reading = Reading.over(traces);
    const zoom = Zoom.over(Traces.merged(traces.flatMap((trace) => trace.commits)), reading);
    const charts = chartsOf(traces, kind, zoom, reading);
    const offered = Catalog.lines.filter((line) => having.includes(line) || lines.includes(line));
    const help = document.getElementById("chart-help").content.cloneNode(true);
    return {
      title: cases.length === 1 ? cases[0].label : `${cases.length} cases`,
      content: [
        absences(cases, traces),
        traces.length > 0 && tools(kind, zoom),
        charts.map((chart) => chart.element),
        versions(cases),
        machines(offered, lines),
        Events.list(traces, (trace) => Readout.nameOf(trace, traces)),
        chosenCases(cases),
        help,
      ],
      charts,
      lines,
    };
  }

  return { build };
})();
