// Marks the words that a word came from, or became. Words are counted at white space, from 0.
//
// A textarea cannot mark words, so a mirror of its text lies behind it. Words get their own
// elements only when they are first pointed at.

import { element } from "./dom.js";

function wordsOf(node) {
  if (!node.firstElementChild) {
    const parts = node.textContent.split(/(\S+)/);
    node.replaceChildren(...parts.map((part, i) => (i % 2 ? element("span", {}, part) : part)));
  }
  return [...node.children];
}

const isAt = ({ clientX: x, clientY: y }) => (word) =>
  [...word.getClientRects()].some((r) => r.left <= x && x <= r.right && r.top <= y && y <= r.bottom);

// `links` gives the pairs of [source word, target word] that hold for the present text, if any.
export function pointable(source, mirror, box, links) {
  const sides = [source, mirror];

  function mark(side, number) {
    const linked = (links() ?? []).filter((link) => link[side] === number);
    sides.forEach((node, i) => {
      const marked = new Set(linked.map((link) => link[i]));
      wordsOf(node).forEach((word, at) => word.classList.toggle("pointed", marked.has(at)));
    });
  }

  function markAtCaret() {
    const upToItsEnd = box.value.slice(0, box.selectionStart + 1);
    mark(1, (upToItsEnd.match(/\S+/g) ?? []).length - 1);
  }

  [source, box].forEach((node, side) => {
    node.onpointermove = node.onpointerdown = (event) =>
      mark(side, wordsOf(sides[side]).findIndex(isAt(event)));
    // A finger always leaves, so its mark stays.
    node.onpointerleave = (event) => event.pointerType === "touch" || mark(side, -1);
  });
  box.onkeyup = markAtCaret;
  box.onblur = () => mark(1, -1);
}
