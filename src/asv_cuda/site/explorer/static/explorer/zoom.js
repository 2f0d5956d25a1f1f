// Which commits the charts show. The address has the first and the last, as `from` and `to`.
"use strict";

const Zoom = (() => {
  // The least and the greatest depth that the address asks for.
  function range() {
    const [from, to] = ["from", "to"].map((field) => Catalog.findCommit(field, Catalog.commits)?.depth);
    return [from ?? -Infinity, to ?? Infinity].sort((a, b) => a - b);
  }

  // `commits` are all that the charts have, oldest first, and `reading` has the one that is kept.
  function over(commits, reading) {
    const newest = commits.length - 1;
    const [from, to] = range();
    const first = commits.findIndex(({ depth }) => depth >= from);
    const last = commits.findLastIndex(({ depth }) => depth <= to);
    const span = last - first;

    function show(start, length) {
      const steps = Math.min(newest, Math.max(1, length));
      const begin = Math.min(newest - steps, Math.max(0, start));
      const ends = steps === newest ? [] : [commits[begin], commits[begin + steps]].map(Address.short);
      Address.go({ from: ends[0], to: ends[1] });
    }

    function resize(length) {
      const kept = commits.findIndex(({ depth }) => depth === reading.depths[reading.kept]);
      show(kept - Math.floor(length / 2), length);
    }

    function between(left, right) {
      const inside = commits.flatMap(({ depth }, place) => (depth >= left && depth <= right ? [place] : []));
      if (inside.length) show(inside[0], inside.length - 1);
    }

    const stride = Math.max(1, Math.round(span / 2));
    const actions = [
      { id: "zoom-in", text: "Zoom in", keys: "+=", can: span > 1, run: () => resize(Math.floor(span / 2)) },
      { id: "zoom-out", text: "Zoom out", keys: "-", can: span < newest, run: () => resize(2 * span + 1) },
      { id: "earlier", text: "Earlier", keys: "[", can: first > 0, run: () => show(first - stride, span) },
      { id: "later", text: "Later", keys: "]", can: last < newest, run: () => show(first + stride, span) },
      {
        id: "zoom-all",
        text: "All",
        keys: "0",
        can: [from, to].some(Number.isFinite),
        run: () => show(0, newest),
      },
    ];
    return { actions, between };
  }

  // A button that is disabled would lose the focus, so these only say that they are.
  function buttons({ actions }) {
    return actions.map(({ id, text, can, run }) =>
      Dom.button(id, text, () => can && run(), { "aria-disabled": String(!can) }),
    );
  }

  return { range, over, buttons };
})();
