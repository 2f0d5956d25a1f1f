// A trace is the history of one case on one line, within the commits that the chart shows.
"use strict";

const Traces = (() => {
  // Each commit at which the case was run, by its depth. `previous` is the last point before it with a value.
  function pointsOf(line, arrays) {
    const points = new Map();
    let previous = null;
    line.commits.forEach((commit, place) => {
      const point = Object.assign(Data.point(arrays, place), { commit, previous });
      const hasValue = Number.isFinite(point.value);
      // Node 0 is a result that does not say where it was measured, or a count.
      point.isOnNewNode = Boolean(hasValue && point.node && previous?.node && previous.node !== point.node);
      if (hasValue) previous = point;
      if (hasValue || point.failed || point.skipped) points.set(commit.depth, point);
    });
    return points;
  }

  async function load(chosen, line, [from, to]) {
    const isShown = ({ depth }) => depth >= from && depth <= to;
    const everywhere = pointsOf(line, await Data.ofCase(line, chosen));
    const points = new Map([...everywhere].filter(([, point]) => isShown(point.commit)));
    return {
      case: chosen,
      line,
      points,
      commits: [...everywhere.values()].map((point) => point.commit),
      first: [...points.values()].find((point) => Number.isFinite(point.value))?.value,
      changes: line.changes.filter((each) => each.case === chosen && isShown(each.bad)),
    };
  }

  // A commit for each depth that any of them has, oldest first.
  function merged(commits) {
    return [...new Map(commits.map((commit) => [commit.depth, commit])).values()].sort(
      (a, b) => a.depth - b.depth,
    );
  }

  return { load, merged };
})();
