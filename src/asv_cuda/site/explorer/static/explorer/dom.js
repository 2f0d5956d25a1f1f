// Builds the page's elements. Text always goes in as text, so a user's names cannot become markup.
"use strict";

const Dom = (() => {
  // `properties` holds attributes, and listeners such as `onclick`. False, null and "" children are left out.
  function el(tag, properties = {}, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(properties)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value === true) element.setAttribute(name, "");
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
    return fill(element, children);
  }

  function fill(element, ...children) {
    element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
    return element;
  }

  function link(address, ...children) {
    return el("a", { href: address }, children);
  }

  // A control needs an id to keep the focus when its view is drawn again.
  function button(id, text, onclick, properties = {}) {
    return el("button", { id, type: "button", onclick, ...properties }, text);
  }

  // `options` are [value, text] pairs.
  function select(id, options, chosen, choose) {
    const listed = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
    return el("select", { id, onchange: (event) => choose(event.target.value) }, listed);
  }

  function field(text, control) {
    return el("div", { class: "field" }, el("label", { for: control.id }, text), control);
  }

  // A <details> whose content is built when it is first opened.
  function folded(summary, content, isOpen, properties = {}) {
    const details = el("details", { open: isOpen, ...properties }, el("summary", {}, summary));
    const build = () => details.open && details.children.length === 1 && details.append(content());
    details.addEventListener("toggle", build);
    build();
    return details;
  }

  // Opens or closes one of those at once, if it is there. The browser's own toggle event comes later.
  function fold(details, isOpen) {
    if (!details) return;
    details.open = isOpen;
    details.dispatchEvent(new Event("toggle"));
  }

  // A command to copy. Tab reaches it, and selects all of it.
  function command(text) {
    const selectAll = ({ target }) => getSelection().selectAllChildren(target);
    return el("pre", { tabindex: 0, onfocus: selectAll }, text);
  }

  // Lets a long name wrap after its dots and before its parameters.
  function breakable(text) {
    return text.split(/(?=[(.][^\d])/).map((part) => [el("wbr"), part]);
  }

  function commit({ hash }) {
    const address = Catalog.commitUrl && Catalog.commitUrl + hash;
    return el(address ? "a" : "span", { class: "hash", href: address || null }, hash.slice(0, 8));
  }

  return { el, fill, link, button, select, field, folded, fold, command, breakable, commit };
})();
