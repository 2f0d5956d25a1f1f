// Pairs the cases of two sides of a comparison. A side is a line and one of its commits.
"use strict";

const Rows = (() => {
  const NOT_RUN = { value: NaN };

  async function pointsOf({ line, commit }) {
    const arrays = await Data.ofCommit(line, commit);
    return new Map(line.cases.map((each, place) => [each, Data.point(arrays, place)]));
  }

  function hasValue(point) {
    return Number.isFinite(point.value);
  }

  function wasRun({ before, after }) {
    return [before, after].some((point) => hasValue(point) || point.failed || point.skipped);
  }

  // A row for each case of either side's line, with its points `before` and `after`.
  async function load(base, head) {
    const [old, recent] = await Promise.all([base, head].map(pointsOf));
    return Catalog.cases
      .filter((each) => old.has(each) || recent.has(each))
      .map((each) => ({ case: each, before: old.get(each) ?? NOT_RUN, after: recent.get(each) ?? NOT_RUN }));
  }

  // A value from a disturbed run has no verdict.
  function verdict(one, before, after) {
    const [errorBefore, errorAfter] = [before, after].map((point) =>
      point.disturbed ? Infinity : point.error,
    );
    return Judge.verdict(
      before.value,
      after.value,
      errorBefore,
      errorAfter,
      one.judgedBy,
      one.series.higherIsBetter,
    );
  }

  function isPast(one, before, after, limit = one.judgedBy) {
    return Judge.isPast(Judge.worsening(before, after, one.series.higherIsBetter), limit);
  }

  // Whether the change's whole 95% interval is past the limit, were both values sound and from one card.
  function isLikelyPast(one, before, after, limit) {
    const margin = Catalog.judge.likely * Math.hypot(before.error, after.error) || 0;
    return isPast(one, before.value, after.value + (one.series.higherIsBetter ? margin : -margin), limit);
  }

  function whyNoVerdict({ before, after }) {
    if (before.disturbed || after.disturbed) return "from a disturbed run";
    return Number.isNaN(before.error + after.error) ? "too few results to know its noise" : "";
  }

  return { load, hasValue, wasRun, verdict, isPast, isLikelyPast, whyNoVerdict };
})();
