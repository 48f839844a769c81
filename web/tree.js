// Tensors as a tree of their dotted names. A branch is worked out only when it is unfolded.
import { groupBy } from "./places.js";

/** @typedef {{label: string, path: string, depth: number, tensors: Tensor[], isBranch: boolean}} TreeRow */

const MOST_DEPTH = 32;

/** Faster than startsWith, as it skips what is known to agree. @param {string} name @param {string} path @param {number} from */
function beginsWith(name, path, from) {
  let at = path.length;
  while (at > from && name.charCodeAt(at - 1) === path.charCodeAt(at - 1)) at--;
  return at <= from;
}

/** The longest run of whole fields that all begin with. @param {Tensor[]} tensors @param {string} branch which they do */
function commonPath(tensors, branch) {
  /** @param {string} path */
  const shorter = (path) => path.slice(0, path.lastIndexOf(".", path.length - 2) + 1);
  let path = shorter(`${tensors[0].name}_`);
  for (const { name } of tensors)
    while (path.length > branch.length && !beginsWith(name, path, branch.length)) path = shorter(path);
  return path;
}

/**
 * The rows in sight, from the top down.
 * @param {Tensor[]} tensors
 * @param {(path: string, isOnlyChild: boolean) => boolean} isUnfolded
 * @returns {(TreeRow & {unfolded?: boolean})[]}
 */
export function treeRows(tensors, isUnfolded, parent = "", depth = 0) {
  let branch = ""; // of the tensor before, which is usually this one's too
  const children = groupBy(tensors, (tensor) => {
    const dot = depth < MOST_DEPTH ? tensor.name.indexOf(".", parent.length) : -1;
    if (dot < 0) return tensor;
    if (dot + 1 !== branch.length || !beginsWith(tensor.name, branch, parent.length))
      branch = tensor.name.slice(0, dot + 1);
    return branch;
  });
  return [...children].flatMap(([key, members]) => {
    const isBranch = members.length > 1;
    const path = isBranch ? commonPath(members, `${key}`) : members[0].name;
    const label = path.slice(parent.length, isBranch ? -1 : undefined);
    const unfolded = isBranch && isUnfolded(path, children.size === 1);
    const row = { label, path, depth, tensors: members, isBranch, unfolded };
    return unfolded ? [row, ...treeRows(members, isUnfolded, path, depth + 1)] : [row];
  });
}
