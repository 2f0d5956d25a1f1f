// Draws traces with uPlot: a line for the values, and a band for the middle half of the processes.
// The x axis is a commit's depth on its branch, so that commits with no result leave room.
"use strict";

const Plot = (() => {
  const HEIGHT = 320;
  const MOST_MARKERS = 150;
  const MOST_NODE_RULES = 12;
  const FONT = "12px system-ui, sans-serif";
  const { colour } = Styles;
  // Not the plot's own canvas, whose font uPlot sets only when it thinks that it has changed.
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });

  // uPlot joins a line across undefined, which is a commit with no result, and breaks it at null.
  function columns(trace, depths, scale) {
    return ["value", "low", "high"].map((key) =>
      depths.map((depth) => {
        const point = trace.points.get(depth);
        if (!point) return undefined;
        const number = scale.place(point[key], trace);
        return Number.isFinite(number) ? number : null;
      }),
    );
  }

  function seriesOf(trace, isSparse) {
    const style = Styles.of(trace);
    const edge = { width: 0, points: { show: false } };
    // Without a marker, a value between two gaps would not be drawn at all.
    const alone = (plot, index) => {
      const values = plot.data[index];
      const run = [...values.keys()].filter((at) => values[at] !== undefined);
      const has = (at) => typeof values[at] === "number";
      return run.filter((at, place) => has(at) && !has(run[place - 1]) && !has(run[place + 1]));
    };
    const points = { show: isSparse, size: 5, fill: style.stroke, filter: isSparse ? null : alone };
    return [{ ...style, width: 1.5, points }, edge, edge];
  }

  // Ticks are at measured commits, as many as have room for their labels.
  function commitTicks(plot, depths) {
    const room = 90;
    let last = Infinity;
    const fits = (depth) => {
      const left = plot.valToPos(depth, "x");
      return last - left >= room && (last = left) >= 0;
    };
    return depths.toReversed().filter(fits).reverse();
  }

  function axes(depths, commitAt, scale) {
    const rule = { stroke: colour("rule"), width: 1 };
    const common = { stroke: colour("faint"), font: FONT, grid: rule, ticks: { ...rule, size: 4 } };
    const label = (commit) => `${commit.hash.slice(0, 8)}\n${Format.day(commit.date)}`;
    const width = (_, labels) =>
      16 + Math.max(24, ...(labels ?? []).map((text) => ruler.measureText(text).width));
    return [
      {
        ...common,
        splits: (plot) => commitTicks(plot, depths),
        values: (_, at) => at.map(commitAt).map(label),
      },
      { ...common, ...scale.ticks, size: width, values: (_, at) => Format.ticks(at, scale.unit) },
    ];
  }

  // Calls `draw` with a canvas whose units are the plot's own pixels.
  function overlay(plot, draw) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.translate(bbox.left, bbox.top);
    ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
    ctx.setLineDash([]);
    draw(ctx, bbox.height / uPlot.pxRatio);
    ctx.restore();
  }

  function strokeLines(ctx, stroke, width, ...segments) {
    Object.assign(ctx, { strokeStyle: stroke, lineWidth: width });
    ctx.beginPath();
    for (const [x0, y0, x1, y1] of segments) {
      ctx.moveTo(x0, y0);
      ctx.lineTo(x1, y1);
    }
    ctx.stroke();
  }

  function drawPoints(plot, trace, scale, isSparse) {
    const { stroke } = Styles.of(trace);
    const bad = colour("bad");
    overlay(plot, (ctx, bottom) => {
      for (const [depth, point] of trace.points) {
        const x = plot.valToPos(depth, "x");
        if (point.failed) {
          strokeLines(
            ctx,
            bad,
            2,
            [x - 4, bottom - 10, x + 4, bottom - 2],
            [x - 4, bottom - 2, x + 4, bottom - 10],
          );
        } else if (isSparse) {
          const [low, high] = [point.low, point.high].map((each) =>
            plot.valToPos(scale.place(each, trace), "y"),
          );
          strokeLines(ctx, stroke, 1, [x, low, x, high]);
        }
      }
    });
  }

  // A diamond round the first value from another card. Where those are few, each also has a rule.
  function drawNewNodes(plot, trace, scale) {
    const points = [...trace.points.values()].filter((point) => point.isOnNewNode);
    const { stroke } = Styles.of(trace);
    overlay(plot, (ctx, bottom) => {
      for (const { commit, value } of points) {
        const [x, y] = [plot.valToPos(commit.depth, "x"), plot.valToPos(scale.place(value, trace), "y")];
        ctx.setLineDash([1, 3]);
        if (points.length <= MOST_NODE_RULES) strokeLines(ctx, colour("faint"), 1, [x, 0, x, bottom]);
        ctx.setLineDash([]);
        const diamond = new Path2D(`M${x} ${y - 6}l6 6l-6 6l-6 -6z`);
        Object.assign(ctx, { fillStyle: colour("card"), strokeStyle: stroke, lineWidth: 1.5 });
        ctx.fill(diamond);
        ctx.stroke(diamond);
      }
    });
  }

  function drawEvents(plot, marks) {
    overlay(plot, (ctx, bottom) => {
      for (const { depth, tone } of marks) {
        const x = plot.valToPos(depth, "x");
        ctx.setLineDash([3, 3]);
        strokeLines(ctx, colour(tone), 1, [x, 0, x, bottom]);
        ctx.fillStyle = colour(tone);
        ctx.fill(new Path2D(`M${x - 5} -8h10l-5 8z`));
      }
    });
  }

  // `onSelect` gets the depths at the two ends of a drag with the mouse.
  function create(holder, { traces, depths, commitAt, scale, marks, onReady, onSelect }) {
    // Markers would hide a line's dashes.
    const isSparse = (trace) => trace.points.size <= MOST_MARKERS && !trace.dash;
    const margin = Math.max(0.3, (depths.at(-1) - depths[0]) / 100);
    const options = {
      width: holder.clientWidth,
      height: HEIGHT,
      padding: [12, 34, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false, dist: 8 } },
      scales: {
        x: { time: false, range: [depths[0] - margin, depths.at(-1) + margin] },
        y: { distr: scale.isLogarithmic ? 3 : 1, range: scale.range },
      },
      axes: axes(depths, commitAt, scale),
      series: [{}, ...traces.flatMap((trace) => seriesOf(trace, isSparse(trace)))],
      bands: traces.map((trace, at) => ({
        series: [3 * at + 3, 3 * at + 2],
        fill: `${Styles.of(trace).stroke}33`,
      })),
      hooks: {
        ready: [onReady],
        drawAxes: [(plot) => drawEvents(plot, marks)],
        draw: [
          ...traces.map((trace) => (plot) => drawPoints(plot, trace, scale, isSparse(trace))),
          ...traces.map((trace) => (plot) => drawNewNodes(plot, trace, scale)),
        ],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ left: 0, width: 0 }, false);
            if (width) onSelect(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
          },
        ],
      },
    };
    const plot = new uPlot(
      options,
      [depths, ...traces.flatMap((trace) => columns(trace, depths, scale))],
      holder,
    );
    holder.plot = plot;
    return plot;
  }

  return { HEIGHT, create };
})();
