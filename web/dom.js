// Elements. Text only ever goes in as text, so nothing in a file can become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it looks for
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;

/** Spells out characters that would hide, or reorder the text around them. @param {string} text */
const visible = (text) => text.replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Replaces an element's children. Those that are false or absent are left out.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) {
    if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(visible(String(child)));
  }
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes "onclick" adds a listener, and "--name" sets that property of the style
 * @param {(Child | Child[])[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes or just the class
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const named = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return build(document.createElement(tag), named, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** An element of index.html. @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * An element that is drawn once it has a width, and again whenever that changes.
 * @param {(width: number) => Child | Child[]} draw
 */
export function responsive(draw) {
  const holder = el("div", "responsive");
  let drawnAt = 0;
  const observer = new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (width === 0 || width === drawnAt) return;
    drawnAt = width;
    observer.unobserve(holder); // drawing changes its height, which is no reason to be called again
    fill(holder, draw(width));
    requestAnimationFrame(() => observer.observe(holder));
  });
  observer.observe(holder);
  return holder;
}
