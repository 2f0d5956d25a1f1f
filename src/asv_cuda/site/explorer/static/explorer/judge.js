// The last lines of judge/stored.py and judge/limits.py. A browser test holds them to those.
"use strict";

const Judge = (() => {
  const { likely, sure, rounding } = CATALOG.judge;

  function relative(difference, baseline) {
    return difference === 0 ? 0 : difference / Math.abs(baseline);
  }

  function isPast(worseBy, limit) {
    return worseBy > limit * (1 + rounding);
  }

  function worsening(before, after, higherIsBetter) {
    return higherIsBetter ? relative(before - after, after) : relative(after - before, before);
  }

  function verdict(before, after, errorBefore, errorAfter, limit, higherIsBetter) {
    const [baseline, candidate] = higherIsBetter ? [after, before] : [before, after];
    const rise = candidate - baseline;
    const error = Math.hypot(errorBefore, errorAfter);
    if (isPast(relative(rise, baseline), limit) && rise > sure * error) return "slower";
    if (isPast(relative(-rise, candidate), limit) && -rise > sure * error) return "faster";
    const isWithin =
      Number.isFinite(rise + error) && !isPast(relative(rise + likely * error, baseline), limit);
    return isWithin ? "unchanged" : "too noisy to say";
  }

  return { verdict, worsening, isPast };
})();
