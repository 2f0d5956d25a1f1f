// The address after the # says all that a view shows, so that it can be shared and Back works.
// site/links.py writes addresses of this form.
"use strict";

// What the page says in place of a view. `ways` are [address, text] pairs that lead on from it.
class Problem extends Error {
  constructor(message, ...ways) {
    super(message);
    this.ways = ways;
  }
}

const Address = (() => {
  const SHARED_DIGITS = 12;

  function read() {
    return new URLSearchParams(location.hash.slice(1));
  }

  // A field may be a list. One that is null or "" is left out.
  function of(fields, start = new URLSearchParams()) {
    for (const [name, value] of Object.entries(fields)) {
      start.delete(name);
      for (const each of [value].flat().filter(Boolean)) start.append(name, each);
    }
    return `#${start}`;
  }

  function changed(fields) {
    return of(fields, read());
  }

  // Shows the view with those fields changed, as a new step for Back.
  function go(fields) {
    if (changed(fields) !== changed({})) history.pushState(null, "", changed(fields));
    dispatchEvent(new Event("viewchange"));
  }

  // Records what the view already shows, such as a search, with no new step for Back.
  function note(fields) {
    history.replaceState(history.state, "", changed(fields));
  }

  function short(commit) {
    return commit.hash.slice(0, SHARED_DIGITS);
  }

  function comparison(line, base, head) {
    return of({ view: "commits", machine: line.id, base: short(base), head: short(head) });
  }

  return { read, of, changed, go, note, short, comparison };
})();
