// The tables of a comparison: one for each group of rows, under a box that filters them all.
"use strict";

const Table = (() => {
  const { el } = Dom;

  function amount(point, unit) {
    if (Rows.hasValue(point)) return Format.amount(point.value, unit);
    return point.failed ? "failed" : point.skipped ? "skipped" : "not run";
  }

  // By how many times the worse of the two values is worse, so that the largest changes come first.
  function size({ case: { series }, before, after }) {
    const both = [series.higherIsBetter, !series.higherIsBetter].map((flip) =>
      Judge.worsening(before.value, after.value, flip),
    );
    return Math.min(Math.max(...both), Number.MAX_VALUE) || 0;
  }

  // Half the 95% interval of the change.
  function noise({ before, after }) {
    const share = (Catalog.judge.likely * Math.hypot(before.error, after.error)) / Math.abs(before.value);
    return share > 0 && share < Infinity && Rows.hasValue(after) && `noise ±${Format.percent(share)}`;
  }

  function wordOf({ case: { series }, group }) {
    return series.words[group.way];
  }

  function areMixed(rows) {
    return rows.some((row) => wordOf(row) !== wordOf(rows[0]));
  }

  function rowOf(row, { sides, chartOf }, isMixed) {
    const { case: one, before, after, group, notes = [] } = row;
    const cell = (heading, text, properties) =>
      el("td", { class: "n", "data-heading": heading, ...properties }, text);
    const side = (point, at) =>
      cell(sides[at], amount(point, one.series.unit), { title: Rows.hasValue(point) && point.value });
    const about = [
      isMixed && wordOf(row),
      Format.limit(one),
      noise(row),
      one.series.higherIsBetter && "higher is better",
      Format.ratio(one.series),
      ...notes,
    ].filter(Boolean);
    const name = [
      el("a", { id: `row-${one.number}`, href: chartOf(one) }, Dom.breakable(one.label)),
      el(
        "small",
        {},
        about.map((each, at) => [at ? " · " : "", each]),
      ),
    ];
    const change = cell("change", Format.change(before.value, after.value), {
      class: `n ${group.tone ?? ""}`,
    });
    return el("tr", {}, el("th", { scope: "row" }, name), [before, after].map(side), change);
  }

  function tableOf(rows, options) {
    const headings = [...options.sides, "change"].map((text) => el("th", { class: "n", scope: "col" }, text));
    const head = el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "case"), headings));
    // Times come before counts: a register more is a larger share than most slowdowns, and matters less.
    const sorted = rows.toSorted((a, b) => a.case.series.exact - b.case.series.exact || size(b) - size(a));
    const isMixed = areMixed(rows);
    return el(
      "table",
      {},
      head,
      el(
        "tbody",
        {},
        sorted.map((row) => rowOf(row, options, isMixed)),
      ),
    );
  }

  function titleOf({ title, way }, rows) {
    const text = title.replace("{}", areMixed(rows) ? way : wordOf(rows[0]));
    return text[0].toUpperCase() + text.slice(1);
  }

  function sections(groups, rows, options, query) {
    const matches = Search.matcher(query);
    const shown = Map.groupBy(
      rows.filter((row) => matches(row.case.words)),
      (row) => row.group,
    );
    if (!shown.size) return el("p", {}, "No case has all of those words.");
    return Object.values(groups)
      .filter((group) => shown.has(group))
      .map((group) => {
        const own = shown.get(group);
        const summary = [
          el("b", { class: group.tone }, titleOf(group, own)),
          `: ${Format.count(own.length, "case")}`,
        ];
        const isOpen = !group.isFolded || Boolean(query.trim());
        return Dom.folded(summary, () => tableOf(own, options), isOpen, { id: group.id, class: "card" });
      });
  }

  // Groups by their names, in the order of their tables.
  // Each has a `title`, and may have a `tone` and `isFolded`.
  // One with a `way`, "worse" or "better", has its cases' word for that in place of the {}, such as "More".
  function groups(listed) {
    return Object.fromEntries(
      Object.entries(listed).map(([name, group]) => [name, { ...group, id: `group-${name}` }]),
    );
  }

  // Each row's `group` is one of `groups`. `options` has the two `sides`' headings, and `chartOf` a case.
  function create(groups, rows, options) {
    const query = Address.read().get("search") ?? "";
    const tables = el("div", { id: "tables" }, sections(groups, rows, options, query));
    function filter({ target }) {
      Dom.fill(tables, sections(groups, rows, options, target.value));
      Address.note({ search: target.value });
    }
    return [
      Dom.field(
        "Filter the cases",
        el("input", { id: "filter", type: "search", value: query, oninput: filter }),
      ),
      tables,
    ];
  }

  return { groups, create };
})();
