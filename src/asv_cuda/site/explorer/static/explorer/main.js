// Shows the view that the address names, whenever that changes.
// A view's `build` gives its `title` and `content`, and may give `charts` to draw, and the fields of the
// address that it `settled`.
"use strict";

(() => {
  const { el } = Dom;
  const VIEWS = new Map([
    ["", HistoryView],
    ["commits", CommitsView],
    ["machines", MachinesView],
  ]);
  const main = document.getElementById("view");
  const scrolled = new Map();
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

  function frame(name) {
    document.body.classList.toggle("searching", name === "");
    for (const tab of document.querySelectorAll("nav [data-view]"))
      tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
    if (name === "") Search.update();
  }

  // `top` is where to scroll to. Without it, the page stays where it is.
  async function show(top) {
    const fields = (latest = Address.read());
    const name = fields.get("view") ?? "";
    main.ariaBusy = "true";
    const { title, content, charts = [], settled } = await build(fields, name);
    if (fields !== latest) return;
    const [focused, stay] = [document.activeElement, scrollY];
    const hadFocus = main.contains(focused);
    for (const cleanUp of cleanUps) cleanUp();
    frame(name);
    Dom.fill(main, content);
    cleanUps = charts.map((chart) => chart.draw());
    if (settled) Address.note(settled);
    document.title = `${title} · ${Catalog.project}`;
    if (hadFocus) (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
    // uPlot draws in a microtask, and only then does the page have its height.
    queueMicrotask(() => {
      scrollTo(0, top ?? stay);
      main.ariaBusy = "false";
    });
  }

  function redraw() {
    if (cleanUps.length) show();
  }

  history.scrollRestoration = "manual";
  document.getElementById("project").textContent = Catalog.project;
  document.querySelector("nav [data-view=machines]").hidden = Catalog.lines.length < 2;
  addEventListener("viewchange", () => show());
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    scrolled.set(oldURL, scrollY);
    show(scrolled.get(newURL) ?? 0);
  });
  addEventListener("resize", () => {
    // A phone's height changes as it scrolls.
    if (width !== innerWidth) redraw();
    width = innerWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  show();
})();
