// Builds nodes. A string always becomes text: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";

const kept = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

function build(node, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "class") classes.push(...String(value || "").split(" ").filter(Boolean));
    // The policy forbids a style attribute, but not the style object.
    else if (name === "style") for (const key in value) node.style.setProperty(key, value[key]);
    else if (name.startsWith("aria-")) node.setAttribute(name, value);
    else if (value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) node.classList.add(...classes);
  node.append(...kept(rest));
  return node;
}

/** h("button.primary", { onclick: save, disabled: busy }, "Save"). Attributes are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, rest);
}

/** The same, for SVG. */
export function s(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, rest);
}

/** Replaces what a node holds. Lists are flattened, and null, false and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...kept(children));
  return node;
}

/** A line drawing on a grid of 24, given as path data. */
export const drawing = (d) =>
  s("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, s("path", { d }));
