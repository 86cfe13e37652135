// Builds elements and patches them into the page. A string is always text, never markup.

function build(element, props, children) {
  for (const [name, value] of Object.entries(props ?? {})) {
    if (name.startsWith("on")) element[name] = value;
    // The content security policy forbids the style attribute, but not this.
    else if (name === "style") element.style.cssText = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false && child !== "") element.append(child);
  }
  return element;
}

// A tag may have classes after it, as in "div.card.wide". The properties may be left out.
const maker = (create) => (tag, ...rest) => {
  const [name, ...classes] = tag.split(".");
  const element = create(name);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  return build(element, rest[0]?.constructor === Object ? rest.shift() : null, rest);
};

export const h = maker((name) => document.createElement(name));
export const svg = maker((name) => document.createElementNS("http://www.w3.org/2000/svg", name));

const handlers = ["onclick", "oninput", "onmousemove", "onmouseleave"];

// patch makes old's children like fresh's. It changes only what differs, so a refresh
// keeps the selection, the focus, scroll positions and whatever has been unfolded.
export function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((next, i) => {
    const node = old.childNodes[i];
    if (!node) old.append(next);
    else if (node.nodeName !== next.nodeName || node.id !== next.id) node.replaceWith(next);
    else if (node.nodeType === Node.ELEMENT_NODE) patchElement(node, next);
    else if (node.data !== next.data) node.data = next.data;
  });
}

function patchElement(node, next) {
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = next.style.cssText;
    else node.setAttribute(name, value);
  }
  for (const name of handlers) node[name] = next[name];
  patch(node, next);
}

export function showTip(event, ...content) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(h("div", content));
  tip.hidden = false;
  tip.style.left = `${Math.max(8, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
}

export function hideTip() {
  document.getElementById("tip").hidden = true;
}
