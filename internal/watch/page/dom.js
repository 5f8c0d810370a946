// Builds the page from nodes. Nothing here parses markup, so what a box has written stays text.

// Characters that would reorder or hide the text around them.
const unseen = /[^\P{C}\n\t]/gu;
const printable = (text) => String(text).replace(unseen, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);

export const element = (id) => document.getElementById(id);

export function h(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'left') node.style.left = value; // The policy forbids a style attribute.
    else if (value || value === 0) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child instanceof Node ? child : printable(child));
  }
  return node;
}

// Makes parent's children like those given, and keeps the nodes that it can, so that focus and
// selection survive. A node with another key is never reused: a button must not change its meaning.
export function morph(parent, children) {
  const key = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(key(node), [...(spare.get(key(node)) ?? []), node]);
  const pairs = children.map((wanted) => [spare.get(key(wanted))?.shift(), wanted]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [kept, wanted] of pairs) {
    if (kept && !kept.isEqualNode(wanted)) update(kept, wanted);
    if (kept && kept === next) next = next.nextSibling;
    else parent.insertBefore(kept ?? wanted, next);
  }
}

function update(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = wanted.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    if (name === 'style') node.style.left = wanted.style.left;
    else if (wanted.hasAttribute(name)) node.setAttribute(name, wanted.getAttribute(name));
    else node.removeAttribute(name);
  }
  morph(node, [...wanted.childNodes]);
}
