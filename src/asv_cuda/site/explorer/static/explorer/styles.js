// How each trace is drawn. A colour stands for one case and a dash for one machine, on every chart of a view.
// With one case, or with more machines than there are dashes, the colour stands for the machine.
"use strict";

const Styles = (() => {
  const COLOURS = 6;
  const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3], [14, 4], [10, 3, 2, 3, 2, 3]];

  function colour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  }

  // Gives each trace the numbers of its `colour` and its `dash`.
  // When the colours run out, other dashes follow.
  function assign(traces) {
    const distinct = (key) => [...new Set(traces.map((trace) => trace[key]))];
    const isByCase = distinct("case").length > 1 && distinct("line").length <= DASHES.length;
    const [coloured, dashed] = isByCase ? ["case", "line"] : ["line", "case"];
    return traces.map((trace) => {
      const [first, second] = [coloured, dashed].map((key) => distinct(key).indexOf(trace[key]));
      const dash = second + distinct(dashed).length * Math.floor(first / COLOURS);
      return { ...trace, colour: first % COLOURS, dash: dash % DASHES.length };
    });
  }

  function of(trace) {
    return { stroke: colour(`series-${trace.colour}`), dash: DASHES[trace.dash] };
  }

  // A sample of a trace's line, for its row in the readout.
  function swatch(trace) {
    const svg = document.getElementById("swatch").content.firstElementChild.cloneNode(true);
    const { stroke, dash } = of(trace);
    Object.assign(svg.style, { stroke, strokeDasharray: dash.join(" ") });
    return svg;
  }

  return { colour, assign, of, swatch };
})();
