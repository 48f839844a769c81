// What the views of weights and of differences share.
import { el, fill } from "./dom.js";
import { real } from "./format.js";
import { grid, relativeScale, sharedScale, worstFirst } from "./grid.js";
import { sortedBy } from "./places.js";
import { tensorLink } from "./state.js";
import { card, choice, table } from "./widgets.js";

/** @param {{name: string}} row */
export const nameLink = ({ name }) => el("a", { class: "name", href: tensorLink(name) }, name);

/** A measure as a grid takes it. @param {Real | undefined} value */
const cellValue = (value) => (typeof value === "string" ? Number.NaN : (value ?? null));

/**
 * A grid of the measure that the user chooses, over a table of the rows with the largest first.
 * @template {Placed} Row
 * @param {string} title
 * @param {Row[]} rows
 * @param {object} how
 * @param {Record<string, string>} how.measures the fields to choose from, with their labels
 * @param {(row: Row) => boolean} [how.isUnsound]
 * @param {(row: Row) => string} how.remark
 * @param {boolean} [how.againstRole] whether to offer, first, the scale that compares within a role
 * @param {boolean} [how.areModules] the rows name no tensor that could be opened
 * @param {string} how.zero what a value of 0 means
 * @param {Record<string, (row: Row) => import("./dom.js").Child>} how.columns
 */
export function measureCards(
  title,
  rows,
  { measures, remark, againstRole, zero, isUnsound, areModules, columns },
) {
  const [picture, list] = [el("div"), el("div")];
  const draw = () => {
    const [field, label] = [measure.chosen(), measures[measure.chosen()]];
    const cells = rows.map((row) => {
      const measured = /** @type {Real} */ (row[/** @type {keyof Row} */ (field)]);
      const value = isUnsound?.(row) ? Number.NaN : cellValue(measured);
      const detail = () => [`${label} ${real(measured)}`, remark(row)];
      return {
        name: row.name,
        layer: row.layer,
        role: row.role,
        row,
        value,
        detail,
        tensor: areModules ? undefined : row.name,
      };
    });
    const isRelative = againstRole && scale.chosen() === "role";
    fill(
      picture,
      grid(cells, isRelative ? relativeScale(label) : sharedScale(label, cells), isRelative ? "" : zero),
    );
    const largest = sortedBy(cells, (cell) => worstFirst(cell.value)).map((cell) => cell.row);
    fill(list, card(`${label}, largest first`, null, table(largest, columns)));
  };
  const measure = choice("measure", "Measure", measures, draw);
  const scale = choice("scale", "Colour", { role: "Within each role", shared: "One scale" }, draw);
  draw();
  return [card(title, [measure.element, againstRole && scale.element], picture), list];
}
