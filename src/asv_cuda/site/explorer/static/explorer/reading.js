// The commit that is kept for reading. All the charts of a view share it, and the address has it as `at`.
"use strict";

const Reading = (() => {
  // Unless the address names one: the commit of the newest open event, or else the newest that was run.
  function wantedDepth(traces, depths) {
    const asked = Catalog.findCommit("at", Catalog.commits);
    const open = traces.flatMap((trace) => trace.changes).filter((change) => change.isOpen);
    const wasRun = (depth) => traces.some(({ points }) => points.has(depth) && !points.get(depth).skipped);
    if (asked) return asked.depth;
    if (!open.length) return depths.findLast(wasRun);
    // Each machine first saw the event at a commit of its own.
    const [{ event }] = open.sort((a, b) => b.event.bad.depth - a.event.bad.depth);
    return Math.min(...open.filter((change) => change.event === event).map(({ bad }) => bad.depth));
  }

  // `commits` are those at which any of the traces has a point, and `kept` is a place among them.
  function over(traces) {
    const commits = Traces.merged(
      traces.flatMap(({ points }) => [...points.values()].map(({ commit }) => commit)),
    );
    const depths = commits.map((commit) => commit.depth);
    const nearest = (depth) =>
      depths.reduce(
        (best, own, at) => (Math.abs(own - depth) < Math.abs(depths[best] - depth) ? at : best),
        0,
      );
    const reading = { commits, depths, nearest, kept: nearest(wantedDepth(traces, depths)), readers: [] };
    reading.keep = (place) => {
      reading.kept = place;
      for (const read of reading.readers) read(place);
    };
    reading.note = () => Address.note({ at: Address.short(commits[reading.kept]) });
    return reading;
  }

  return { over };
})();
