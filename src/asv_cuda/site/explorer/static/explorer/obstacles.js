// Why the two values of a row in a comparison of commits say nothing of the commits, noise aside.
"use strict";

const Obstacles = (() => {
  const HOST = "the value moves with the host's speed";
  const TESTS = "tests came or went, so the whole is other work";
  const SIDES = ["before", "after"];

  // Returns two functions that give a row's reason, or "" if it has none.
  // `ofValues` is for one with both values.
  function among(rows, line) {
    const byName = Map.groupBy(rows, (row) => row.case.series.name);
    const bySuccessor = Map.groupBy(rows, (row) => row.case.series.replacedBy);
    const hasValues = (own, side) => (own ?? []).some((row) => Rows.hasValue(row[side]));

    function ofVersions({ case: { series }, ...row }) {
      if (series.replacedBy) {
        const isOnly = !SIDES.some((side) => hasValues(byName.get(series.replacedBy), side));
        return isOnly ? "both commits have only an older version of the series" : "";
      }
      const isOlder = (side) =>
        !Rows.hasValue(row[side]) && !row[side].failed && hasValues(bySuccessor.get(series.name), side);
      const [base, head] = SIDES.map(isOlder);
      return base === head ? "" : `the ${base ? "base" : "head"} has only an older version of the series`;
    }

    // As `Program.test_sets` has it for the overview.
    function haveOtherTests(series) {
      const [tests, sections] = [series.tests, series.sections].map((name) => byName.get(name));
      if (!SIDES.every((side) => hasValues(tests, side))) return false;
      if (tests[0].before.value !== tests[0].after.value) return true;
      const isOnOneSide = (row) => Rows.hasValue(row.before) !== Rows.hasValue(row.after);
      return SIDES.every((side) => hasValues(sections, side)) && sections.some(isOnOneSide);
    }

    function ofValues(row) {
      const { before, after } = row;
      if (haveOtherTests(row.case.series)) return TESTS;
      if (before.node === after.node) return Rows.whyNoVerdict(row);
      return `${before.node && after.node ? "" : "perhaps "}measured on two different ${line.nodeNoun}s`;
    }

    return { ofVersions, ofValues };
  }

  return { HOST, TESTS, among };
})();
