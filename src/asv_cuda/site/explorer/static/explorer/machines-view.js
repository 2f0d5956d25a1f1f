// The view that compares two machines, case by case, at the newest commit that both measured.
"use strict";

const MachinesView = (() => {
  const { el } = Dom;
  const GROUPS = Table.groups({
    slower: { title: "{} on B", way: "worse", tone: "bad" },
    faster: { title: "{} on B", way: "better", tone: "good" },
    shown: { title: "Different, but only shown" },
    controls: { title: "Controls that differ", isFolded: true },
    noisy: { title: "Too noisy to say", isFolded: true },
    alike: { title: "Within the limit of each other", isFolded: true },
    lacking: { title: "Without a value on A or B", isFolded: true },
  });

  // Only a gated case is worse or better. The others describe the machine, or check the timers.
  function groupOf({ case: one, before, after }) {
    if (!Rows.hasValue(before) || !Rows.hasValue(after)) return GROUPS.lacking;
    const [forth, back] = [Rows.verdict(one, before, after), Rows.verdict(one, after, before)];
    if (GROUPS[forth]) return one.isGated ? GROUPS[forth] : one.isControl ? GROUPS.controls : GROUPS.shown;
    return forth === "unchanged" && back === "unchanged" ? GROUPS.alike : GROUPS.noisy;
  }

  function classify(row) {
    const group = groupOf(row);
    return { ...row, group, notes: [group === GROUPS.noisy && Rows.whyNoVerdict(row)] };
  }

  function headline(rows) {
    const gated = rows.filter((row) => row.case.isGated && row.group !== GROUPS.lacking);
    const [worse, better, noisy] = [GROUPS.slower, GROUPS.faster, GROUPS.noisy].map(
      (group) => gated.filter((row) => row.group === group).length,
    );
    if (!gated.length) return "No gated case has a value on both machines.";
    const unsure = noisy ? ` Noise leaves ${noisy} open.` : "";
    const compared = Format.count(gated.length, "gated case");
    return `Of ${compared} that both ran, B is worse in ${worse} and better in ${better}.${unsure}`;
  }

  function newestShared(line, other) {
    const measured = new Set(other.measured);
    return line.measured.findLast((commit) => measured.has(commit));
  }

  // Another model of GPU comes first, then other hardware, and then a line that shares a commit
  // with this one.
  function usualOther(line) {
    const rank = (other) =>
      4 * Boolean(other.gpu && other.gpu !== line.gpu) +
      2 * (other.hardware !== line.hardware) +
      Boolean(newestShared(line, other));
    return Catalog.lines.filter((each) => each !== line).sort((a, b) => rank(b) - rank(a))[0];
  }

  function fieldsOf(a, b) {
    return {
      machine: a.line.id,
      other: b.line.id,
      base: Address.short(a.commit),
      head: Address.short(b.commit),
    };
  }

  function controls(a, b) {
    const go = (...sides) => Address.go(fieldsOf(...sides));
    // While both are at one commit, a new choice for A moves B with it.
    const follow = (commit) =>
      a.commit === b.commit && b.line.measured.includes(commit) ? { ...b, commit } : b;
    return el(
      "div",
      { class: "card sides" },
      el(
        "div",
        {},
        Pickers.line("machine", "Machine A", a.line, ({ id }) =>
          Address.go({ machine: id, base: null, head: null }),
        ),
        Pickers.commit("base", "Commit on A", a.line.measured, a.commit, (commit) =>
          go({ ...a, commit }, follow(commit)),
        ),
      ),
      el(
        "div",
        {},
        Pickers.line("other", "Machine B", b.line, ({ id }) =>
          Address.go({ other: id, base: null, head: null }),
        ),
        Pickers.commit("head", "Commit on B", b.line.measured, b.commit, (commit) => go(a, { ...b, commit })),
      ),
      el(
        "div",
        { class: "buttons" },
        Dom.button("swap", "Swap A and B", () => go(b, a)),
      ),
    );
  }

  async function results(a, b) {
    if (a.line === b.line) return el("p", { class: "verdict" }, "Choose two different machines.");
    const rows = (await Rows.load(a, b)).filter(Rows.wasRun).map(classify);
    const chartOf = (one) =>
      Address.of({ case: one.id, machine: [a.line.id, b.line.id], at: Address.short(b.commit) });
    return [
      el("p", { class: "verdict" }, headline(rows)),
      a.commit !== b.commit &&
        el("p", { class: "warn" }, "These are two different commits, so a difference may be the code's."),
      Table.create(GROUPS, rows, { sides: ["A", "B"], chartOf }),
    ];
  }

  async function build(fields) {
    if (Catalog.lines.length < 2) {
      throw new Problem("This site has results from only one machine.", [
        Address.of({ view: "commits" }),
        "Compare two commits",
      ]);
    }
    const line = fields.get("machine") ? Catalog.findLine(fields.get("machine")) : Catalog.lines[0];
    const other = fields.get("other") ? Catalog.findLine(fields.get("other")) : usualOther(line);
    const find = (field, { measured, label }) => Catalog.findCommit(field, measured, ` on ${label}`);
    const a = { line, commit: find("base", line) ?? newestShared(line, other) ?? line.measured.at(-1) };
    const b = {
      line: other,
      commit: find("head", other) ?? (other.measured.includes(a.commit) ? a.commit : other.measured.at(-1)),
    };
    return {
      title: `${line.label} and ${other.label}`,
      lines: [line, other],
      settled: fieldsOf(a, b),
      content: [controls(a, b), await results(a, b)],
    };
  }

  return { build };
})();
