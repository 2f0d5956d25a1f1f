// Shows the view that the address names, whenever that changes.
// A view's `build` gives its `title` and `content`, and may give `charts` to draw, the `lines` that it shows,
// and the fields of the address that it `settled`.
"use strict";

(() => {
  const { el } = Dom;
  const VIEWS = new Map([
    ["", HistoryView],
    ["commits", CommitsView],
    ["machines", MachinesView],
  ]);
  const main = document.getElementById("view");
  let latest = null;
  let cleanUps = [];
  let width = innerWidth;

  function message(problem) {
    const ways = [...(problem.ways ?? []), ["index.html", "Go to the overview"]];
    const links = ways.map(([address, text]) => el("li", {}, Dom.link(address, text)));
    return {
      title: "Cannot be shown",
      content: el("div", { class: "card", role: "alert" }, el("p", {}, problem.message), el("ul", {}, links)),
    };
  }

  async function build(fields, name) {
    try {
      if (!Catalog.lines.length) throw new Problem("No results have been published yet.");
      if (!VIEWS.has(name)) throw new Problem(`There is no view ${name}.`, ["#", "Search the cases"]);
      return await VIEWS.get(name).build(fields);
    } catch (problem) {
      if (!(problem instanceof Problem)) reportError(problem);
      return message(problem);
    }
  }

  // Each tab leads to its view of the machines that are shown now.
  function frame(name, lines) {
    const [machine, other] = lines.map((line) => line.id);
    const carried = {
      "": { machine: name ? lines.map((line) => line.id) : Address.read().getAll("machine") },
      commits: { machine },
      machines: { machine, other: Address.read().has("machine") ? other : null },
    };
    document.body.classList.toggle("searching", name === "");
    for (const tab of document.querySelectorAll("nav [data-view]")) {
      const { view } = tab.dataset;
      tab.ariaCurrent = view === name ? "page" : null;
      tab.href = Address.of({ view, ...carried[view] });
    }
    if (name === "") Search.update();
  }

  // `keepPlace` is `Place.stay` or `Place.arrive`.
  async function show(keepPlace) {
    const fields = (latest = Address.read());
    const name = fields.get("view") ?? "";
    main.ariaBusy = "true";
    const { title, content, charts = [], lines = [], settled } = await build(fields, name);
    if (fields !== latest) return;
    const returnToPlace = keepPlace();
    for (const cleanUp of cleanUps) cleanUp();
    frame(name, lines);
    Dom.fill(main, content);
    cleanUps = charts.map((chart) => chart.draw());
    if (settled) Address.note(settled);
    document.title = `${title} · ${Catalog.project}`;
    // uPlot draws in a microtask, and only then does the page have its height.
    queueMicrotask(() => {
      returnToPlace();
      main.ariaBusy = "false";
    });
  }

  function redraw() {
    if (cleanUps.length) show(Place.stay);
  }

  document.getElementById("project").textContent = Catalog.project;
  document.querySelector("nav [data-view=machines]").hidden = Catalog.lines.length < 2;
  addEventListener("viewchange", () => show(Place.stay));
  addEventListener("hashchange", () => show(Place.arrive));
  addEventListener("resize", () => {
    // A phone's height changes as it scrolls.
    if (width !== innerWidth) redraw();
    width = innerWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  show(Place.arrive);
})();
