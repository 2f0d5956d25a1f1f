// The list of every case, with its search box. It stays on the page, so that it keeps its place.
"use strict";

const Search = (() => {
  const { el } = Dom;
  const PAGE = 100;
  const MOST_AT_ONCE = 12;
  const box = document.getElementById("search");
  const found = document.getElementById("found");
  const results = document.getElementById("results");
  const back = document.getElementById("to-charts");
  let listed = null;

  // Whether every word of the query is somewhere in the text, whatever the case of its letters.
  function matcher(query) {
    const words = query.toLowerCase().split(/\s+/);
    return (text) => {
      const lower = text.toLowerCase();
      return words.every((word) => lower.includes(word));
    };
  }

  function chosen() {
    return Address.read().getAll("case");
  }

  // The machines that were chosen stay, as long as they have every case.
  function choose(cases) {
    const lines = Catalog.lines.filter((line) => Address.read().getAll("machine").includes(line.id));
    const areEnough = cases.every((each) => lines.some((line) => line.columns.has(each)));
    Address.go({ case: cases.map((each) => each.id), ...(areEnough ? {} : { machine: null }) });
  }

  // On a phone the charts are above the list.
  function toCharts() {
    document.getElementById("view").focus();
    scrollTo(0, 0);
  }

  function overlay(one, isOn) {
    const others = chosen().flatMap((id) => Catalog.cases.filter((each) => each.id === id && each !== one));
    choose(isOn ? [...others, one] : others);
  }

  function item(one, text) {
    const tick = el("input", {
      type: "checkbox",
      value: one.id,
      "aria-label": `Overlay ${one.label}`,
      checked: chosen().includes(one.id),
      onchange: () => overlay(one, tick.checked),
    });
    function open(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      toCharts();
      choose([one]);
    }
    const link = el("a", { href: Address.of({ case: one.id }), onclick: open }, Dom.breakable(text));
    return el("li", {}, el("label", {}, tick), link);
  }

  function benchmark([series, cases]) {
    if (!series.axes.length) return el("ul", {}, item(cases[0], series.name));
    const summary = [Dom.breakable(series.name), " ", el("small", {}, cases.length)];
    const content = () =>
      el(
        "ul",
        {},
        cases.map((each) => item(each, each.params.join(", "))),
      );
    return Dom.folded(
      summary,
      content,
      cases.some((each) => chosen().includes(each.id)),
    );
  }

  function matching(query) {
    const matches = matcher(query);
    return Catalog.cases.filter((each) => matches(each.words));
  }

  function pageOf(cases) {
    const more = Dom.button("more", `Show more of the other ${cases.length - PAGE}`, () => {
      const next = pageOf(cases.slice(PAGE));
      more.replaceWith(next);
      next.querySelector("a").focus();
    });
    const items = cases.slice(0, PAGE).map((each) => item(each, each.label));
    return el("div", {}, el("ul", {}, items), cases.length > PAGE && more);
  }

  function list(query) {
    listed = query;
    const cases = matching(query);
    const canOverlay = cases.length > 1 && cases.length <= MOST_AT_ONCE;
    found.textContent = cases.length ? Format.count(cases.length, "case") : "No case has all of those words.";
    if (!query.trim())
      return Dom.fill(results, [...Map.groupBy(cases, (each) => each.series)].map(benchmark));
    function overlayAll() {
      toCharts();
      choose(cases);
    }
    const all = canOverlay && Dom.button("overlay-all", `Overlay all ${cases.length}`, overlayAll);
    Dom.fill(results, all, pageOf(cases));
  }

  // Brings the list into line with the address.
  function update() {
    const query = Address.read().get("search") ?? "";
    if (query !== listed) list((box.value = query));
    for (const tick of results.querySelectorAll("input")) tick.checked = chosen().includes(tick.value);
    back.hidden = !chosen().length;
    back.textContent = `Show the chart of ${Format.count(chosen().length, "case")}`;
  }

  back.addEventListener("click", toCharts);
  box.addEventListener("input", () => {
    list(box.value);
    Address.note({ search: box.value });
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && box.value.trim()) results.querySelector("a")?.click();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search], select") || !box.checkVisibility())
      return;
    event.preventDefault();
    box.focus();
    box.select();
  });

  return { matcher, update };
})();
