// Changes a part of the page into a new rendering of it. What did not change is not touched, so
// scroll, focus, selection and typed text stay as they are.

/** Attributes that are the reader's or the script's, and not the server's. */
const KEPT = new Set(["open", "data-copied"]);

/**
 * @param {Element} old
 * @param {Element} fresh
 */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !KEPT.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !KEPT.has(name)) old.setAttribute(name, value);
  }
  // A part's content comes from its own URL.
  if (!old.hasAttribute("data-part")) morphChildren(old, fresh);
}

/**
 * A child with an id is matched by the id, and any other by its kind and order.
 * @param {Element} old
 * @param {Element} fresh
 */
export function morphChildren(old, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const node of [...old.childNodes].reverse()) {
    const alike = unmatched.get(keyOf(node)) ?? [];
    unmatched.set(keyOf(node), alike);
    alike.push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const match = unmatched.get(keyOf(node))?.pop();
    if (match instanceof Element && node instanceof Element) morph(match, node);
    else if (match) rewrite(match, node.nodeValue ?? "");
    return match ?? node;
  });
  for (const node of [...unmatched.values()].flat()) node.remove();

  // Moving an element resets it, so text and new nodes are placed around the elements that stay.
  let place = old.firstChild;
  for (const node of wanted) {
    const staysPut = node instanceof Element && node.parentNode === old;
    while (staysPut && place instanceof Text) place = place.nextSibling;
    if (node === place) place = node.nextSibling;
    else old.insertBefore(node, place);
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.getAttribute("id")}` : node.nodeName;
}

/**
 * A log that has only grown keeps what the reader has selected in it.
 * @param {Node} node
 * @param {string} text
 */
function rewrite(node, text) {
  if (node instanceof Text && text.startsWith(node.data)) {
    if (text.length > node.length) node.appendData(text.slice(node.length));
  } else {
    node.nodeValue = text;
  }
}
