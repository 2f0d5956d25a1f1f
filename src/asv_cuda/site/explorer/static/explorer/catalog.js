// The cases, lines, commits and events that site/explorer/catalog.py listed, and how to look them up.
// A line is one machine with one set of libraries, along one branch. The pages call it a machine.
"use strict";

const Catalog = (() => {
  const LEAST_DIGITS = 4;
  const commits = CATALOG.commits.map(([hash, subject, date, depth, tags]) => ({
    hash,
    subject,
    date,
    depth,
    tags,
  }));
  const cases = CATALOG.cases.map(caseOf);
  const casesById = new Map(cases.map((each) => [each.id, each]));
  const events = CATALOG.events.map((event, number) => ({ ...event, number, bad: commits[event.bad] }));
  const lines = CATALOG.lines.map(lineOf);

  function caseOf(listed, number) {
    const series = CATALOG.series[listed.series];
    const named = series.axes.map((axis, at) => `${axis}=${listed.params[at]}`);
    return { ...listed, number, series, words: [listed.label, listed.id, series.title, ...named].join(" ") };
  }

  function lineOf(listed, number) {
    const own = listed.cases.map((at) => cases[at]);
    const line = {
      ...listed,
      number,
      cases: own,
      columns: new Map(own.map((each, place) => [each, place])),
      commits: listed.commits.map((at) => commits[at]),
      measured: listed.measured.map((place) => commits[listed.commits[place]]),
      withoutProvenance: new Set(listed.withoutProvenance.map((place) => commits[listed.commits[place]])),
    };
    line.changes = listed.changes.map((change) => ({
      ...change,
      line,
      case: cases[change.case],
      event: events[change.event],
      good: commits[change.good],
      bad: commits[change.bad],
      suspects: change.suspects.map((at) => commits[at]),
      undone: commits[change.undone],
      undoes: commits[change.undoes],
    }));
    return line;
  }

  function findCase(id) {
    if (casesById.has(id)) return casesById.get(id);
    const name = id.split("(")[0];
    const search = cases.some((each) => each.series.name === name) ? name : null;
    throw new Problem(`This site has no values of ${id}.`, [Address.of({ search }), "Search the cases"]);
  }

  function findLine(id) {
    const found = lines.find((each) => each.id === id);
    if (found) return found;
    const anywhere = Address.changed({ machine: null, other: null, base: null, head: null });
    throw new Problem(`This site has no machine ${id}.`, [anywhere, "Show the machines that it has"]);
  }

  // The commit among those that a field of the address names, by a tag or by the start of its hash.
  function findCommit(field, among, where = "") {
    const name = Address.read().get(field);
    if (!name) return null;
    const isNamed = ({ hash, tags }) =>
      tags.includes(name) || (name.length >= LEAST_DIGITS && hash.startsWith(name));
    const found = among.filter(isNamed);
    if (found.length === 1) return found[0];
    const fault = found.length
      ? `More than one commit begins with ${name}.`
      : `${name} is not a commit that was measured${where}.`;
    throw new Problem(fault, [Address.changed({ [field]: null }), "Choose from the measured commits"]);
  }

  return { ...CATALOG, commits, cases, lines, findCase, findLine, findCommit };
})();
