// Tensors as a tree of their dotted names. A branch is worked out only when it is unfolded.
import { groupBy } from "./places.js";

/** @typedef {{label: string, path: string, depth: number, tensors: Tensor[], isBranch: boolean}} TreeRow */

const MOST_DEPTH = 32;

/** The longest run of whole fields that all begin with. @param {Tensor[]} tensors */
function commonPath(tensors) {
  let path = tensors[0].name;
  do path = path.slice(0, path.lastIndexOf(".", path.length - 2) + 1);
  while (path.length > 1 && !tensors.every(({ name }) => name.startsWith(path)));
  return path;
}

/**
 * The rows in sight, from the top down.
 * @param {Tensor[]} tensors
 * @param {(path: string, isOnlyChild: boolean) => boolean} isUnfolded
 * @returns {(TreeRow & {unfolded?: boolean})[]}
 */
export function treeRows(tensors, isUnfolded, parent = "", depth = 0) {
  const children = groupBy(tensors, (tensor) => {
    const dot = depth < MOST_DEPTH ? tensor.name.indexOf(".", parent.length) : -1;
    return dot < 0 ? tensor : tensor.name.slice(parent.length, dot);
  });
  return [...children.values()].flatMap((members) => {
    const isBranch = members.length > 1;
    const path = isBranch ? commonPath(members) : members[0].name;
    const label = path.slice(parent.length, isBranch ? -1 : undefined);
    const unfolded = isBranch && isUnfolded(path, children.size === 1);
    const row = { label, path, depth, tensors: members, isBranch, unfolded };
    return unfolded ? [row, ...treeRows(members, isUnfolded, path, depth + 1)] : [row];
  });
}
