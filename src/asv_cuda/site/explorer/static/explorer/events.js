// The overview's events, as the explorer shows them. A change is what an event did to one case on one line.
"use strict";

const Events = (() => {
  const { el } = Dom;
  const TONES = ["bad", "warn", "faint", "good"];

  // The class, and the colour, that says whether any of the changes needs action.
  function tone(changes) {
    const own = changes.map(({ isWorse, isOpen, caveat, undone, undoes }) => {
      if (isOpen) return caveat ? "warn" : "bad";
      return isWorse || undone || undoes ? "faint" : "good";
    });
    return TONES.find((each) => own.includes(each));
  }

  function ending({ isWorse, accepted, undone, undoes, isGone }) {
    if (accepted) return `, accepted: ${accepted}`;
    if (undoes) return `, a recovery from ${undoes.hash.slice(0, 8)}`;
    return undone ? `, ${isGone ? "gone" : isWorse ? "undone" : "lost"} by ${undone.hash.slice(0, 8)}` : "";
  }

  function effect(change) {
    const { case: one, before, after, now, isWorse, caveat } = change;
    const size = Format.change(before, after) + (now === after ? "" : `, now ${Format.change(before, now)}`);
    const text = `${one.series.words[isWorse ? "worse" : "better"]} (${size})${ending(change)}`;
    return el("span", { class: tone([change]) }, text, caveat && `, but ${caveat}`);
  }

  function place({ bad, commits }) {
    return `${commits > 1 ? `in the ${commits} commits up to` : "at"} ${bad.hash.slice(0, 8)}`;
  }

  function toOverview(event) {
    return Dom.link(
      `index.html#${event.anchor}`,
      `${event.kind === "creep" ? "Slow creep" : "Event"} ${place(event)}`,
    );
  }

  // The subject of the last commit of a range would read as the cause.
  function heading(event) {
    return [toOverview(event), event.commits === 1 && ` ${event.bad.subject}`];
  }

  function describe(change) {
    return el("span", {}, toOverview(change.event), ": ", effect(change));
  }

  // Each event of those traces once, newest first, with its changes.
  function among(traces) {
    const changes = traces.flatMap((trace) => trace.changes.map((change) => ({ ...change, trace })));
    return [...Map.groupBy(changes, (change) => change.event)].sort(([a], [b]) => b.bad.depth - a.bad.depth);
  }

  function list(traces, nameOf) {
    function line(change) {
      const compare = Dom.link(Address.comparison(change.trace.line, change.good, change.bad), "compare");
      return el(
        "small",
        {},
        traces.length > 1 && `${nameOf(change.trace)}: `,
        effect(change),
        " · ",
        compare,
      );
    }
    const items = among(traces).map(([event, own]) => el("li", {}, heading(event), own.map(line)));
    return (
      items.length > 0 && el("section", { class: "card events" }, el("h2", {}, "Events"), el("ul", {}, items))
    );
  }

  // Another machine may have narrowed an event to a commit outside the chart. Its mark is then at the edge.
  function marks(traces, firstDepth) {
    return among(traces).map(([{ bad }, own]) => ({
      depth: Math.max(bad.depth, firstDepth),
      tone: tone(own),
    }));
  }

  return { effect, place, heading, describe, list, marks };
})();
