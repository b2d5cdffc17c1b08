// Replaces part of a page without taking it away from under the reader.

import { h } from "../dom.js";

const FOCUSABLE = "a, button, input, [tabindex]";

/** Whether the reader is pressing, copying or deciding, so that an update had better wait. */
export function inUse(node) {
  const selection = getSelection();
  const copying = !selection.isCollapsed && node.contains(selection.anchorNode);
  return copying || node.matches(":active") || Boolean(document.querySelector("dialog"));
}

/** Returns a function that puts the focus on the same control of the same row. */
function markFocus(node) {
  const focused = document.activeElement;
  if (!node.contains(focused)) return () => {};
  const { key } = focused.closest("[data-key]")?.dataset ?? {};
  const controls = () => {
    const rows = key ? [...node.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)] : [node];
    return rows.flatMap((row) => [row, ...row.querySelectorAll(FOCUSABLE)]);
  };
  const index = controls().indexOf(focused);
  return () => {
    // If its row has gone, a second Enter must not act on the next one.
    if (!focused.isConnected) (controls()[index] ?? document.querySelector("h1")).focus({ preventScroll: true });
  };
}

export function swap(node, children) {
  const [old, fresh] = [[...node.children], [...h("div", [children]).children]];
  const refocus = markFocus(node);
  fresh.forEach((child, index) => {
    if (!old[index]) node.append(child);
    else if (!old[index].isEqualNode(child)) old[index].replaceWith(child);
  });
  for (const extra of old.slice(fresh.length)) extra.remove();
  refocus();
}
