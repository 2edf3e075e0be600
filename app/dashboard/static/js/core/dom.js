// Building and updating elements. Text only ever becomes text nodes.

/** `h("a.button", { href }, "Open")`. The attributes are optional; `onclick` and its like are listeners. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, content);
}

/** Lists are flattened, and null, undefined and false left out. */
export function fill(parent, ...content) {
  parent.replaceChildren(...toNodes(content));
  return parent;
}

/** As `fill`, for an element that was marked busy while its content loaded. */
export function settle(parent, ...content) {
  fill(parent, content).ariaBusy = false;
}

/** As `fill`, but what is unchanged stays, with its focus and selection. `data-key` follows a child that moves. */
export function patch(parent, ...content) {
  const before = [...parent.childNodes];
  const keyed = new Map(before.map((node) => [node.dataset?.key, node]));
  const after = toNodes(content).map((node, place) => {
    const old = node.dataset?.key ? keyed.get(node.dataset.key) : before[place];
    if (old?.tagName === node.tagName && old?.hasAttribute?.("tabindex")) node.tabIndex = old.tabIndex; // see oneStop
    if (old?.isEqualNode(node)) return old;
    // A button that reads differently has another listener.
    if (node.tagName === "BUTTON" || !old?.cloneNode().isEqualNode(node.cloneNode())) return node;
    return patch(old, ...node.childNodes);
  });
  for (const node of new Set(before).difference(new Set(after))) node.remove();
  after.forEach(
    (node, place) => node === parent.childNodes[place] || parent.insertBefore(node, parent.childNodes[place]),
  );
  return parent;
}

let ids = 0;

export const uniqueId = () => `id${++ids}`;

const isShown = (value) => value !== null && value !== undefined && value !== false;

const toNodes = (content) =>
  content
    .flat(Infinity)
    .filter(isShown)
    .map((item) => (item instanceof Node ? item : new Text(item)));
