// The headline of a comparison of two commits, and what it could not tell.
// Red is a known worsening, amber is to be checked, and green is a pass of every gated case.
// The rest is plain.
"use strict";

const Answer = (() => {
  const { el } = Dom;
  const { GROUPS } = Findings;

  function among(rows, ...names) {
    return rows.filter((row) => names.some((name) => row.group === GROUPS[name]));
  }

  function cases(rows) {
    return Format.count(rows.length, "case");
  }

  // Such as "2 cases got slower", or "1 case has more spills".
  function worsened(rows) {
    const phrases = rows.map(({ case: { series } }) => {
      if (!["more", "fewer"].includes(series.words.worse)) return `got ${series.words.worse}`;
      const isPlural = /^[a-z ]+s$/i.test(series.unit);
      return isPlural
        ? `${rows.length === 1 ? "has" : "have"} ${series.words.worse} ${series.unit}`
        : "got worse";
    });
    return `${cases(rows)} ${new Set(phrases).size === 1 ? phrases[0] : "got worse"}`;
  }

  // The tone and the sentence for the most urgent of the open events. Nothing if none is open.
  function ofEvents(between, isForward) {
    const isSure = ({ isHere, isInside, caveat }) => isHere && isInside && !caveat;
    const isLikely = ({ isHere, isInside, event }) => isHere && isInside && event.kind === "likely";
    const ranks = [
      [isSure, "between these commits"],
      [isLikely, "between these commits"],
      [({ isHere, isInside }) => isHere && isInside, "between these commits, where the machine changed too"],
      [({ isHere }) => isHere, "partly between these commits"],
      [({ isInside }) => isInside, "between these commits on another machine"],
    ];
    for (const [holds, where] of ranks) {
      const open = between.filter((change) => change.isOpen && holds(change));
      const events = [...new Set(open.map((change) => change.event))];
      if (!events.length) continue;
      const [article, noun] = holds === isLikely ? ["A", "likely slowdown"] : ["An", "open event"];
      const text =
        events.length === 1
          ? `${article} ${noun} lies ${where}, ${Events.place(events[0])}.`
          : `${events.length} ${noun}s lie ${where}.`;
      if (!isForward) return ["warn", `${text} The head is the older commit.`];
      return [holds === isSure ? "bad" : "warn", text];
    }
  }

  function alarms(rows, between, isForward) {
    const ofRows = [
      ["bad", "failed", (own) => `${cases(own)} failed.`],
      ["bad", "slower", (own) => `${worsened(own)}.`],
      ["bad", "lost", (own) => `${cases(own)} stopped running.`],
      ["warn", "unblamed", (own) => `${worsened(own)}, but the machine changed too.`],
      ["warn", "suspect", (own) => `${cases(own)} may be past the limit.`],
      ["warn", "maybeLost", (own) => `${cases(own)} may have stopped running.`],
    ].map(([tone, name, say]) => among(rows, name).length > 0 && [tone, say(among(rows, name))]);
    return [ofEvents(between, isForward), ...ofRows].filter(Boolean);
  }

  // It claims no more than was compared.
  function calm(rows) {
    const compared = among(rows, "unchanged", "faster", "accepted");
    const untold = among(rows, "noisy", "unjudged").filter((row) => !row.case.isControl);
    const isTimed = (row) => !row.case.series.exact;
    const hasAccepted = among(rows, "accepted").length > 0;
    const found = hasAccepted ? "Only accepted slowdowns were found" : "No slowdown was found";
    if (!compared.length) return ["plain", "No verdict: no gated case could be compared."];
    if (untold.some(isTimed) && !compared.some(isTimed)) {
      return [
        "plain",
        `No time could be compared. ${hasAccepted ? "Only accepted counts" : "No gated count"} got worse.`,
      ];
    }
    if (untold.length) {
      const all = Format.count(compared.length + untold.length, "gated case");
      return ["plain", `${found} in the ${compared.length.toLocaleString("en")} of ${all} with a verdict.`];
    }
    if (among(rows, "controls").length) return ["plain", `${found}, but a control moved.`];
    if (among(rows, "unjudged").length) return ["plain", `${found}, but a control failed.`];
    return ["good", hasAccepted ? "Only accepted cases got worse." : "No gated case got worse."];
  }

  // Returns the tone and the text.
  function headline(rows, between, isForward) {
    const found = alarms(rows, between, isForward);
    const tone = ["bad", "warn"].find((wanted) => found.some(([own]) => own === wanted));
    return tone ? [tone, found.map(([, text]) => text).join(" ")] : calm(rows);
  }

  // A line for each reason that cases have no verdict, with the worst of those that read past their limit.
  function untold(rows, chartOf) {
    const worsening = ({ case: one, before, after }) =>
      Judge.worsening(before.value, after.value, one.series.higherIsBetter);
    function line([why, own]) {
      const past = own.filter(
        (row) => !row.lasting.length && Rows.isPast(row.case, row.before.value, row.after.value),
      );
      const [worst] = past.sort((a, b) => worsening(b) - worsening(a));
      const reads = worst && [
        " The worst of them reads ",
        Format.change(worst.before.value, worst.after.value),
        ": ",
        Dom.link(chartOf(worst.case), Dom.breakable(worst.case.label)),
      ];
      return el("li", {}, `No verdict for ${cases(own)}: ${why}.`, reads);
    }
    const byReason = Map.groupBy(among(rows, "noisy", "unjudged"), (row) => row.why || "too noisy to say");
    const moved = among(rows, "controls").length;
    const controls = `${Format.count(moved, "control")} moved, which no commit can cause, so the machine's speed changed.`;
    return [[...byReason].map(line), moved > 0 && el("li", {}, controls)];
  }

  return { headline, untold };
})();
