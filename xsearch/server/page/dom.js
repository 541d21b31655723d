// Create and update DOM nodes. Strings become text nodes, so catalog text and URL parameters cannot inject markup.

const FOCUSABLE_SELECTOR = "a[href], button, input, select";

export function getElement(id) {
  return document.getElementById(id);
}

// Return a new element. An attribute that is false, null or undefined is omitted. Falsy `children` are skipped, so
// that callers can write `condition && child`.
export function createElement(tagName, attributes = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

// Return a button that runs the handler named `action` in main.js. `data` becomes the button's dataset.
export function createButton(className, action, data, ...children) {
  const button = createElement("button", { type: "button", class: className }, ...children);
  Object.assign(button.dataset, { action, ...data });
  return button;
}

// Make the children of `parent` equal to `children`. An existing node with the same type and `data-key` is updated in
// place, which preserves its focus, its typed text, a click in progress and its loaded image. A live region whose
// text is unchanged is not announced again.
export function patchChildren(parent, children) {
  const reusableNodes = Map.groupBy(parent.childNodes, getNodeKey);
  const nodes = children.filter(Boolean).map((child) => {
    const newNode = typeof child === "string" ? new Text(child) : child;
    const oldNode = reusableNodes.get(getNodeKey(newNode))?.shift();
    return oldNode ? patchNode(oldNode, newNode) : newNode;
  });
  for (const unusedNode of [...reusableNodes.values()].flat()) unusedNode.remove();
  for (const [index, node] of nodes.entries()) {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  }
}

function getNodeKey(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

// Copy the attributes and children of `newNode` to `oldNode`, and return `oldNode`.
function patchNode(oldNode, newNode) {
  if (oldNode instanceof Text) {
    if (oldNode.data !== newNode.data) oldNode.data = newNode.data;
    return oldNode;
  }
  for (const name of oldNode.getAttributeNames()) {
    if (!newNode.hasAttribute(name)) oldNode.removeAttribute(name);
  }
  for (const { name, value } of newNode.attributes) {
    if (oldNode.getAttribute(name) !== value) oldNode.setAttribute(name, value);
  }
  // After a click, the `checked` attribute no longer determines the property.
  if (oldNode.type === "checkbox") oldNode.checked = newNode.checked;
  patchChildren(oldNode, [...newNode.childNodes]);
  return oldNode;
}

// Call `update`, and scroll `container` so that a focused element inside it keeps its position.
export function preserveScrollPosition(update, container) {
  const focusedElement = document.activeElement;
  const getOffset = () => focusedElement.getBoundingClientRect().top - container.getBoundingClientRect().top;
  const initialOffset = container.contains(focusedElement) ? getOffset() : null;
  update();
  if (initialOffset !== null && focusedElement.isConnected) container.scrollTop += getOffset() - initialOffset;
}

// Call `update`, and restore the keyboard focus if it moved the focused element. If it removed or hid that element,
// focus the first control of the enclosing `data-focus-scope`, or else `fallbackElement`.
export function preserveFocus(update, fallbackElement) {
  const focusedElement = document.activeElement;
  const scope = focusedElement.closest("[data-focus-scope]");
  update();
  if (focusedElement === document.body) return;
  const candidates = [focusedElement, ...(scope?.querySelectorAll(FOCUSABLE_SELECTOR) ?? []), fallbackElement];
  const target = candidates.find((element) => element.checkVisibility());
  if (target !== document.activeElement) target?.focus({ preventScroll: true });
}
