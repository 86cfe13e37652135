// A flame graph, with callers above the functions that they call. A click zooms in on a box.

import { h, hideTip, showTip } from "../lib/dom.js";
import { duration, percent, shortFunction } from "../lib/format.js";
import { legend } from "../lib/widgets.js";

const row = 21, narrowest = 0.6; // per cent

export const flameLegend = () => legend(["your code", "user"], ["libraries", "library"], ["iskra", "engine"]);

// fold skips an engine function that only passes its time on to another, of which every task has many.
function fold(box) {
  for (;;) {
    const next = box.children?.[0];
    if (box.origin !== "engine" || next?.origin !== "engine" || next.cpuTime < box.cpuTime) return box;
    box = next;
  }
}

// zoom names the boxes from the root down to the one that fills the width.
export function flameGraph(root, zoom, onZoom) {
  const boxes = [];
  let rows = 0;
  const place = (box, path, left, width) => {
    rows = Math.max(rows, path.length + 1);
    boxes.push(h(`button.${box.origin}`, {
      type: "button", style: `left:${left}%;width:${width}%;top:${path.length * row}px`,
      onclick: () => onZoom(path), onmouseleave: hideTip,
      onmousemove: (event) => showTip(event, h("code", box.name), h("div", `${duration(box.cpuTime)}, ${percent(box.cpuTime, root.cpuTime)} of the stage`)),
    }, width > 2 && shortFunction(box.name)));

    const children = (box.children ?? []).map((child) => [child.name, fold(child)]);
    const chosen = path.every((name, i) => name === zoom[i]) && children.find(([name]) => name === zoom[path.length]);
    for (const [name, child] of chosen ? [chosen] : children) {
      const share = chosen ? width : (width * child.cpuTime) / box.cpuTime;
      if (share >= narrowest) place(child, [...path, name], left, share);
      left += share;
    }
  };
  place(root, [], 0, 100);
  return h("div.flame", h("div", { style: `height:${rows * row}px` }, boxes));
}
