// The view that compares two commits that were measured on one machine, case by case.
"use strict";

const CommitsView = (() => {
  const { el } = Dom;

  // The address names both commits, so that it shows the same once there are newer ones.
  function go(line, base, head) {
    Address.go({ machine: line.id, base: Address.short(base), head: Address.short(head) });
  }

  function controls(line, base, head) {
    function changeLine(other) {
      if ([base, head].every((commit) => other.measured.includes(commit))) go(other, base, head);
      else Address.go({ machine: other.id, base: null, head: null });
    }
    return el(
      "div",
      { class: "card sides" },
      Pickers.commit("base", "Base", line.measured, base, (commit) => go(line, commit, head)),
      Pickers.commit("head", "Head", line.measured, head, (commit) => go(line, base, commit)),
      Pickers.line("machine", "Machine", line, changeLine),
      el(
        "div",
        { class: "buttons" },
        Dom.button("swap", "Swap base and head", () => go(line, head, base)),
      ),
    );
  }

  async function results(line, base, head) {
    if (base === head) {
      const text =
        line.measured.length > 1
          ? "Choose two different commits."
          : "Only one commit was measured on this machine.";
      return el("p", { class: "verdict" }, text);
    }
    const between = Between.changes(line, base, head);
    const loaded = await Rows.load({ line, commit: base }, { line, commit: head });
    const rows = Findings.classify(loaded, line, base, head, between);
    const isForward = head.depth > base.depth;
    const [tone, text] = Answer.headline(rows, between, isForward);
    const distance = Format.count(Math.abs(head.depth - base.depth), "commit");
    // At the case's event if it has one, since the head's own value says nothing of that.
    function chartOf(one) {
      const change = between.findLast((own) => own.isHere && own.isLasting && own.case === one);
      return Address.of({ case: one.id, machine: line.id, at: Address.short(change?.bad ?? head) });
    }
    const [open, closed] = Between.cards(between);
    const needsAll = rows.some(({ case: one }) => one.isGated && one.series.isAsvs);
    const gate = [
      "The gate measures both in turns on one machine, and says why a case is slower:",
      Dom.command(`asv-cuda gate ${Address.short(base)} ${Address.short(head)}${needsAll ? " --all" : ""}`),
    ];
    return [
      el("p", { class: `verdict ${tone}` }, text),
      open,
      el(
        "ul",
        { class: "details" },
        Answer.untold(rows, chartOf),
        el(
          "li",
          {},
          `The head is ${distance} ${isForward ? "after" : "before"} the base.`,
          !open && " No open event lies between them.",
        ),
        tone !== "good" && isForward && el("li", {}, gate),
      ),
      closed,
      Table.create(Findings.GROUPS, rows, { sides: ["base", "head"], chartOf }),
    ];
  }

  async function build(fields) {
    const usual = Catalog.lines.find((each) => each.measured.length > 1) ?? Catalog.lines[0];
    const line = fields.get("machine") ? Catalog.findLine(fields.get("machine")) : usual;
    const find = (field) => Catalog.findCommit(field, line.measured, ` on ${line.label}`);
    const head = find("head") ?? line.measured.at(-1);
    const base = find("base") ?? line.measured[line.measured.indexOf(head) - 1] ?? head;
    return {
      title: `${base.hash.slice(0, 8)} to ${head.hash.slice(0, 8)}`,
      lines: [line],
      settled: { machine: line.id, base: Address.short(base), head: Address.short(head) },
      content: [controls(line, base, head), await results(line, base, head)],
    };
  }

  return { build };
})();
