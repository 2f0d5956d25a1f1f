// The controls that choose a machine, and one of the commits that were measured on it.
"use strict";

const Pickers = (() => {
  const { el } = Dom;
  const MOST_LISTED = 400; // A list of thousands is slow to draw, and no help.

  function line(id, text, chosen, choose) {
    const options = Catalog.lines.map((each) => [each.id, each.label]);
    const field = Dom.field(
      text,
      Dom.select(id, options, chosen.id, (value) => choose(Catalog.findLine(value))),
    );
    field.append(el("small", {}, chosen.about));
    return field;
  }

  function describe({ hash, date, tags, subject }) {
    return [hash.slice(0, 8), Format.day(date), ...tags, subject].join(" ");
  }

  // A list of the commits, newest first, and a box that narrows it. Enter in the box takes the first match.
  function commit(id, text, commits, chosen, choose) {
    function listOf(offered) {
      const newestFirst = offered.toReversed();
      const start = Math.max(0, newestFirst.indexOf(chosen) - MOST_LISTED / 2);
      const options = newestFirst
        .slice(start, start + MOST_LISTED)
        .map((each) => [each.hash, describe(each)]);
      const others = offered.length - options.length;
      if (others) options.push(["", `The box below finds the other ${Format.count(others, "commit")}`]);
      const note = offered.length
        ? `Choose from ${Format.count(offered.length, "commit")}`
        : "No measured commit matches";
      if (!offered.includes(chosen)) options.unshift(["", note]);
      return Dom.select(
        id,
        options,
        chosen.hash,
        (hash) => hash && choose(offered.find((each) => each.hash === hash)),
      );
    }
    function matching() {
      const matches = Search.matcher(box.value);
      return commits.filter((each) => matches(`${each.hash} ${describe(each)}`));
    }
    const box = el("input", {
      id: `find-${id}`,
      type: "search",
      placeholder: "Find by hash, date, tag or subject",
      "aria-label": `Find a commit for: ${text}`,
      oninput: () => document.getElementById(id).replaceWith(listOf(matching())),
      onkeydown: ({ key }) =>
        key === "Enter" && box.value.trim() && matching().length && choose(matching().at(-1)),
    });
    const field = Dom.field(text, listOf(commits));
    field.append(box, el("small", {}, Dom.commit(chosen), ` ${chosen.subject}`));
    return field;
  }

  return { line, commit };
})();
