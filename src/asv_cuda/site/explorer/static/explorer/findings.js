// Sorts the rows of a comparison of two commits into groups, as the gate's report does.
"use strict";

const Findings = (() => {
  const GROUPS = Table.groups({
    failed: { title: "Failed", tone: "bad" },
    slower: { title: "{}", way: "worse", tone: "bad" },
    lost: { title: "No longer runs", tone: "bad" },
    unblamed: { title: "{}, but not blamed", way: "worse", tone: "warn" },
    suspect: { title: "{}, but not surely", way: "worse", tone: "warn" },
    maybeLost: { title: "Perhaps no longer runs", tone: "warn" },
    accepted: { title: "{}, and accepted", way: "worse" },
    faster: { title: "{}", way: "better", tone: "good" },
    controls: { title: "Controls that moved" },
    noisy: { title: "Too noisy to say", isFolded: true },
    unjudged: { title: "Not compared", isFolded: true },
    new: { title: "New", isFolded: true },
    gone: { title: "Gone", isFolded: true },
    oneSample: { title: "Controls that moved in one sample", isFolded: true },
    shown: { title: "Changed, but only shown", isFolded: true },
    unchanged: { title: "Within the limit", isFolded: true },
    ungated: { title: "Not gated, and not known to have changed", isFolded: true },
    skipped: { title: "Skipped", isFolded: true },
  });

  // Returns the group, and why there is no verdict if there is none.
  // A case with no result at the base is new only if no earlier commit has one either.
  function withoutValues({ case: one, before, after }, wasRunEarlier, mayBeLeftOut) {
    const unjudged = (why) => [one.isGated ? GROUPS.unjudged : GROUPS.ungated, why];
    const { isOptional } = one.series;
    if (after.failed && before.failed) return [GROUPS.unjudged, "failed at both commits"];
    if (after.failed) return one.isControl ? [GROUPS.unjudged, "a control that failed"] : [GROUPS.failed];
    if (one.isControl && (before.skipped || after.skipped)) return [GROUPS.skipped];
    if (Rows.hasValue(after)) {
      const isNew = before.failed || before.skipped || isOptional || !wasRunEarlier;
      return isNew ? [GROUPS.new] : unjudged("not run at the base");
    }
    if (!Rows.hasValue(before)) {
      return after.skipped || before.skipped ? [GROUPS.skipped] : unjudged("no value at either commit");
    }
    if (isOptional) return [GROUPS.gone];
    if (!after.skipped) return unjudged("not run at the head");
    if (!mayBeLeftOut) return [one.isGated ? GROUPS.lost : GROUPS.gone];
    return [
      one.isGated ? GROUPS.maybeLost : GROUPS.ungated,
      "skipped or left out by -b, which asv stores alike",
    ];
  }

  // The base's point, as it would be after those changes.
  function movedBy(changes, point) {
    return { ...point, value: changes.reduce((sum, { before, after }) => sum + after - before, point.value) };
  }

  // A gated case whose two values give no verdict. The history may have one.
  function withoutVerdict({ case: one, before, after }, lasting, why) {
    const unaccepted = lasting.filter((change) => !change.accepted && change.isInside);
    if (unaccepted.length && Rows.isPast(one, before.value, after.value)) {
      if (unaccepted.every((change) => change.event.kind === "likely")) return [GROUPS.suspect, why];
      return [unaccepted.every((change) => change.caveat) ? GROUPS.unblamed : GROUPS.slower, why];
    }
    const accepted = lasting.filter((change) => change.accepted);
    // A host's speed drifts by more than any limit, but seldom halves.
    const limit = one.series.movesWithHost ? Math.max(1, one.judgedBy) : one.judgedBy;
    const isLikelyPast = Rows.isLikelyPast(one, movedBy(accepted, before), after, limit);
    if (isLikelyPast && why !== Obstacles.TESTS) return [GROUPS.suspect, why];
    return why ? [GROUPS.unjudged, why] : [GROUPS.noisy];
  }

  // Returns the group, and why the two values give no verdict if there is a reason other than noise.
  function withValues(row, lasting, obstacle) {
    const { case: one, before, after } = row;
    const verdict = obstacle ? "too noisy to say" : Rows.verdict(one, before, after);
    if (!one.isGated) {
      if (verdict !== "slower" && verdict !== "faster") return [GROUPS.ungated, obstacle];
      if (one.limit === null) return [GROUPS.shown];
      // Among hundreds of single samples, some are always far out.
      return [before.single || after.single ? GROUPS.oneSample : GROUPS.controls];
    }
    if (verdict === "too noisy to say") return withoutVerdict(row, lasting, obstacle);
    const areAccepted = lasting.length > 0 && lasting.every((change) => change.accepted);
    const isExplained = () => Rows.verdict(one, movedBy(lasting, before), after) !== "slower";
    if (verdict === "slower" && areAccepted && isExplained()) return [GROUPS.accepted];
    if (!one.series.movesWithHost) return [GROUPS[verdict]];
    // A faster host would hide a slowdown, so this is not passed either.
    const hasGained = verdict === "faster" && row.changes.some((change) => !change.isWorse);
    return hasGained ? [GROUPS.faster] : withoutVerdict(row, lasting, Obstacles.HOST);
  }

  // As in the gate, a control that moved excuses a time, unless the history shows the commit that slowed it.
  function excuse(rows) {
    const isTimed = (row) => !row.case.series.exact;
    const isMovedControl = (row) => [GROUPS.controls, GROUPS.oneSample].includes(row.group);
    if (!rows.some((row) => isMovedControl(row) && isTimed(row))) return rows;
    const isExcused = (row) =>
      row.group === GROUPS.slower && isTimed(row) && row.lasting.every((change) => change.caveat);
    return rows.map((row) => (isExcused(row) ? { ...row, group: GROUPS.unblamed } : row));
  }

  // Gives each row its `group`, its `notes`, and `why` it has no verdict.
  // `between` is from `Between.changes`.
  function classify(rows, line, base, head, between) {
    const own = between.filter((change) => change.isHere);
    const byCase = Map.groupBy(own, (change) => change.case);
    const wasRunEarlier = (row) =>
      line.commits[line.firstRuns[line.columns.get(row.case)]].depth <= base.depth;
    // A case that both runs left out is still owed a verdict.
    const isOwed = (row) => row.case.isGated && !row.case.series.isOptional && wasRunEarlier(row);
    const { ofVersions, ofValues } = Obstacles.among(rows, line);
    function groupOf(row, lasting) {
      const versions = ofVersions(row);
      if (versions && !row.after.failed)
        return [row.case.isGated || row.case.wasGated ? GROUPS.unjudged : GROUPS.ungated, versions];
      if (Rows.hasValue(row.before) && Rows.hasValue(row.after))
        return withValues(row, lasting, ofValues(row));
      // Today's series has the row of a case whose version changed between the two.
      if (row.case.series.replacedBy) return [];
      return withoutValues(row, wasRunEarlier(row), line.withoutProvenance.has(head));
    }
    function classified(row) {
      const changes = byCase.get(row.case) ?? [];
      const lasting = changes.filter((change) => change.isLasting && base.depth < head.depth);
      const [group, why] = groupOf({ ...row, changes }, lasting);
      return { ...row, group, why, lasting, notes: [why, ...changes.map(Events.describe)] };
    }
    const listed = rows.filter((row) => Rows.wasRun(row) || isOwed(row)).map(classified);
    return excuse(listed.filter((row) => row.group));
  }

  return { GROUPS, classify };
})();
