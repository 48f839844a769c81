// A list of any length, of which only the rows in sight exist.
import { el, fill } from "./dom.js";

const ROW_HEIGHT = 32; // as in views.css
const MOST_HEIGHT = 8e6; // pixels; browsers stop laying out at a few times this

/**
 * @template T
 * @param {string} label
 * @param {(item: T) => HTMLElement} draw
 * @param {(item: T, key: string) => void} act on a click or Enter, and on the left and right arrows
 */
export function virtualRows(label, draw, act) {
  /** @type {T[]} */
  let items = [];
  let current = -1;
  const inSight = el("div", "in-sight");
  const whole = el("div", "", inSight);

  /** Pixels of rows for each pixel of scrolling: 1, unless there are too many to lay out. */
  const stretch = () =>
    items.length * ROW_HEIGHT > MOST_HEIGHT
      ? (items.length * ROW_HEIGHT - element.clientHeight) / (MOST_HEIGHT - element.clientHeight)
      : 1;

  const render = () => {
    const top = element.scrollTop * stretch();
    const first = Math.floor(top / ROW_HEIGHT);
    const rows = items.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 1).map((item, offset) => {
      const row = draw(item);
      const index = first + offset;
      const position = { ariaPosInSet: `${index + 1}`, ariaSetSize: `${items.length}` };
      Object.assign(row, {
        id: `row-${index}`,
        role: "option",
        ariaSelected: `${index === current}`,
        ...position,
      });
      row.onclick = () => choose(index, "Enter");
      return row;
    });
    inSight.style.translate = `0 ${element.scrollTop - (top % ROW_HEIGHT)}px`;
    fill(inSight, rows);
    element.setAttribute("aria-activedescendant", current < 0 ? "" : `row-${current}`);
  };

  /** @param {number} index @param {string} [key] */
  const choose = (index, key) => {
    current = Math.min(Math.max(index, 0), items.length - 1);
    const [top, y] = [element.scrollTop * stretch(), current * ROW_HEIGHT];
    element.scrollTop = Math.max(Math.min(top, y), y + ROW_HEIGHT - element.clientHeight) / stretch();
    if (key && current >= 0) act(items[current], key);
    render();
  };

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const page = Math.floor(element.clientHeight / ROW_HEIGHT);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[
      event.key
    ];
    if (step) choose(current + step);
    else if (["Enter", "ArrowLeft", "ArrowRight"].includes(event.key)) choose(current, event.key);
    else return;
    event.preventDefault();
  };

  const about = { class: "rows", role: "listbox", "aria-label": label, tabindex: 0 };
  const element = el("div", { ...about, onscroll: render, onkeydown }, whole);
  return {
    element,
    /** Shows other items, with the one at `index` current and in sight. @param {T[]} shown */
    show(shown, index = -1) {
      items = shown;
      current = index;
      whole.style.height = `${Math.min(items.length * ROW_HEIGHT, MOST_HEIGHT)}px`;
      if (index < 0) element.scrollTop = 0;
      else requestAnimationFrame(() => choose(current));
      render();
    },
  };
}
