// What the history's events say about the commits between the two of a comparison.
// They rest on many values, so they can tell what two values alone cannot, as across a change of card.
"use strict";

const Between = (() => {
  const { el } = Dom;
  const MOST_CASES = 5;

  // The changes on every machine of the line's branch whose commits overlap those between the two.
  // One `isInside` if all of its commits do, and `isLasting` if it is a worsening that the newer still has.
  function changes(line, base, head) {
    const [older, newer] = [base.depth, head.depth].sort((a, b) => a - b);
    return Catalog.lines
      .filter((other) => other.params.branch === line.params.branch)
      .flatMap((other) => other.changes)
      .filter(({ suspects: [good, bad] }) => bad.depth > older && good.depth < newer)
      .map((change) => ({
        ...change,
        isHere: change.line === line,
        isInside: change.suspects[0].depth >= older && change.suspects[1].depth <= newer,
        isLasting: change.isWorse && !(change.undone?.depth <= newer),
      }));
  }

  function item([event, own], chartOf) {
    const ranked = own.toSorted((a, b) => b.isOpen - a.isOpen || b.isHere - a.isHere);
    const row = (change) =>
      el(
        "small",
        {},
        Dom.link(chartOf(change), Dom.breakable(change.case.label)),
        change.isHere ? ": " : ` on ${change.line.label}: `,
        Events.effect(change),
      );
    const rest = () => el("div", {}, ranked.slice(MOST_CASES).map(row));
    return el(
      "li",
      {},
      Events.heading(event),
      !ranked[0].isInside && el("small", {}, "Only some of its commits are between these two."),
      ranked.slice(0, MOST_CASES).map(row),
      ranked.length > MOST_CASES &&
        Dom.folded(`${ranked.length - MOST_CASES} more`, rest, false, { id: `more-${event.number}` }),
    );
  }

  // The events that are open, and under them, folded, the others that this machine saw.
  function cards(found) {
    const chartOf = ({ case: one, line, bad }) =>
      Address.of({ case: one.id, machine: line.id, at: Address.short(bad) });
    const shown = found.filter(({ isHere, isOpen, isInside }) => isHere || (isOpen && isInside));
    const events = [...Map.groupBy(shown, (change) => change.event)].sort(
      ([a], [b]) => b.bad.depth - a.bad.depth,
    );
    const { open, closed } = Object.groupBy(events, ([, own]) =>
      own.some(({ isOpen }) => isOpen) ? "open" : "closed",
    );
    const list = (some) =>
      el(
        "ul",
        {},
        some.map((event) => item(event, chartOf)),
      );
    const properties = { class: "card events" };
    return [
      open &&
        el(
          "section",
          { ...properties, id: "open-events" },
          el("h2", {}, "Open between these commits"),
          list(open),
        ),
      closed &&
        Dom.folded(
          [
            el("b", {}, "Improved, accepted or undone between them"),
            `: ${Format.count(closed.length, "event")}`,
          ],
          () => list(closed),
          false,
          { ...properties, id: "closed-events" },
        ),
    ];
  }

  return { changes, cards };
})();
