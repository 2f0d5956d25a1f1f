// The reader's place in a view: how far it is scrolled, which groups are open, and which link or
// control was used.
// Each step of the browser's history stores its own, so that Back and a reload return to it.
"use strict";

const Place = (() => {
  const SAVE_AFTER_MS = 400; // Browsers limit how often a step may be rewritten.
  const main = document.getElementById("view");
  let timer;
  let changedControl = null;

  function now(used = document.activeElement) {
    const folds = [...main.querySelectorAll("details[id]")].map(({ id, open }) => [id, open]);
    return { top: scrollY, folds, focused: main.contains(used) ? used.id || main.id : null };
  }

  function save(used) {
    clearTimeout(timer);
    if (main.ariaBusy === "false") history.replaceState(now(used), "");
  }

  function saveSoon() {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_AFTER_MS);
  }

  // Returns a function that scrolls the element, or its successor with the same id, back to where it is now.
  function hold(element) {
    const { top } = element.getBoundingClientRect();
    return () => {
      const current = element.isConnected ? element : document.getElementById(element.id);
      if (current) scrollBy(0, current.getBoundingClientRect().top - top);
    };
  }

  function returnTo({ top, folds, focused }) {
    for (const [id, isOpen] of folds) Dom.fold(document.getElementById(id), isOpen);
    if (focused) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
    scrollTo(0, top);
  }

  // Call these two before the view is replaced, and what they return once the new one is drawn.
  // A box that was just ticked stays under the finger, however much the page above it grows.
  function stay() {
    const [place, release] = [now(), changedControl?.isConnected && hold(changedControl)];
    changedControl = null;
    return () => {
      returnTo(place);
      if (release) release();
    };
  }

  function arrive() {
    const place = history.state ?? { top: 0, folds: [], focused: now().focused && main.id };
    return () => returnTo(place);
  }

  function onClick({ target }) {
    changedControl = null;
    save(target.closest("a[id]") ?? undefined); // Safari gives a clicked link no focus.
  }

  function onChange({ target }) {
    if (target.matches("select, [type=checkbox]")) changedControl = target;
  }

  history.scrollRestoration = "manual";
  addEventListener("click", onClick, true);
  addEventListener("change", onChange, true);
  addEventListener("toggle", saveSoon, true);
  addEventListener("scroll", saveSoon);
  addEventListener("popstate", () => clearTimeout(timer));

  return { hold, stay, arrive };
})();
