// What the page shows is written in the address bar, after the #, and nowhere else.

/** @typedef {Record<string, string | null | undefined>} State */

/** Kept on the way from one view to another. */
const OF_THE_MODEL = ["source", "revision", "from", "other"];

/** @returns {State} */
export const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Those that have a value, as a query. @param {State} values */
export function query(values) {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return new URLSearchParams(given).toString().replaceAll("%2F", "/");
}

/** @param {State} values */
export const link = (values) => `#${query(values)}`;

/** To another view of the same model. @param {string} view @param {State} [more] */
export function viewLink(view, more) {
  const now = state();
  return link({ ...Object.fromEntries(OF_THE_MODEL.map((name) => [name, now[name]])), view, ...more });
}

/** @param {string} tensor */
export const tensorLink = (tensor) => viewLink("tensors", { tensor });

/** Records what a view has already shown. @param {State} changes */
export const remember = (changes) => history.replaceState(null, "", link({ ...state(), ...changes }));

/** The same, as a step that Back undoes. @param {State} changes */
export const advance = (changes) => history.pushState(null, "", link({ ...state(), ...changes }));
