// One chart with its readout, and how a commit on it is read by mouse, touch and keyboard.
"use strict";

const Chart = (() => {
  const { el } = Dom;

  function afterKey(key, place, last) {
    const page = Math.ceil(last / 10);
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageDown: -page, PageUp: page, Home: -last, End: last };
    return key in moves ? Math.min(last, Math.max(0, place + moves[key])) : null;
  }

  // A rule across the chart, with a dot on each value at that depth.
  function cursorAt(plot, traces, scale, depth) {
    const dots = traces.map((trace) => {
      const top = plot.valToPos(scale.place(trace.points.get(depth)?.value, trace), "y");
      const style = `top: ${top}px; color: ${Styles.of(trace).stroke}`;
      return Number.isFinite(top) && el("i", { style });
    });
    return el("div", { class: "cursor", style: `left: ${plot.valToPos(depth, "x")}px` }, dots);
  }

  // Returns the element, and a function that draws the chart once the element is on the page.
  function create({ id, title, caption, traces, scale, zoom, reading }) {
    const { commits, depths } = reading;
    const last = depths.length - 1;
    const marks = Events.marks(traces, depths[0]);
    let plot;

    const readout = el("div", { class: "readout" });
    const holder = el("div", {
      id,
      class: "plot",
      style: `height: ${Plot.HEIGHT}px`,
      tabindex: 0,
      role: "slider",
      "aria-label": `Commit to read on the chart of ${title}`,
      "aria-valuemin": 0,
      "aria-valuemax": last,
      onkeydown: press,
      // Browsers limit how often an address may change, and a held key would reach that.
      onkeyup: (event) => afterKey(event.key, reading.kept, last) !== null && reading.note(),
    });

    function read(place) {
      Dom.fill(readout, Readout.content(traces, commits[place]));
      // What is below would jump up and down as the pointer moves, if the readout could shrink again.
      readout.style.minHeight = `${readout.offsetHeight}px`;
      holder.setAttribute("aria-valuenow", place);
      holder.setAttribute("aria-valuetext", Readout.spoken(traces, commits[place]));
      plot.over.querySelector(".cursor")?.remove();
      plot.over.append(cursorAt(plot, traces, scale, depths[place]));
    }

    // The readout of a chart above this one may grow.
    function keep(place) {
      const release = Place.hold(holder);
      reading.keep(place);
      release();
    }

    // The end of a drag zooms, and keeps no commit.
    function lift(event) {
      if (plot.select.width) return;
      keep(under(event));
      reading.note();
    }

    function press(event) {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      const place = afterKey(event.key, reading.kept, last);
      const action = zoom.actions.find(({ keys }) => keys.includes(event.key));
      if (place === null && !action) return;
      event.preventDefault();
      if (place !== null) keep(place);
      else if (action.can) action.run();
    }

    function under(event) {
      return reading.nearest(plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x"));
    }

    function draw() {
      const commitAt = (depth) => commits[depths.indexOf(depth)];
      const onReady = () => read(reading.kept);
      plot = Plot.create(holder, { traces, depths, commitAt, scale, marks, onReady, onSelect: zoom.between });
      holder.addEventListener("pointermove", (event) => read(under(event)));
      holder.addEventListener("pointerup", lift);
      holder.addEventListener("pointerleave", () => read(reading.kept));
      reading.readers.push(read);
      return () => plot.destroy();
    }

    const heading = el(
      "figcaption",
      {},
      el("h2", {}, Dom.breakable(title)),
      el("p", { class: "faint" }, caption),
    );
    return {
      element: el("figure", { class: "card" }, heading, holder, Key.of(traces, marks), readout),
      draw,
    };
  }

  return { create };
})();
