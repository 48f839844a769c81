// Where a tensor stands in its model, for the pictures by layer and role.

/**
 * The run of layers that it is in, since a model may have several: "encoder.block", "decoder.block".
 * @param {Placed} row
 */
export function stackOf({ name, layer }) {
  return layer == null ? "" : name.slice(0, Math.max(name.indexOf(`.${layer}.`), 0));
}

/** Its role, with a bias kept apart from its weight. @param {Placed} row */
export function roleOf({ name, role }) {
  const known = role ?? name;
  return name.endsWith(".bias") && !known.endsWith("bias") ? `${known} bias` : known;
}

/**
 * Like Map.groupBy, which is too new to count on.
 * @template T, K
 * @param {T[]} rows
 * @param {(row: T) => K} keyOf
 */
export function groupBy(rows, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  /** @type {{key: K, group: T[]} | undefined} neighbours are mostly of one group, and then need no look-up */
  let last;
  for (const row of rows) {
    const key = keyOf(row);
    if (last?.key !== key || !last) {
      last = { key, group: groups.get(key) ?? [] };
      if (last.group.length === 0) groups.set(key, last.group);
    }
    last.group.push(row);
  }
  return groups;
}

/** A key that sorts layer 2 before layer 10. @param {string} name */
export const naturalKey = (name) => name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));

/**
 * Sorted by a key that is worked out once for each row.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number} keyOf
 */
export function sortedBy(rows, keyOf) {
  const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0)).map(({ row }) => row);
}

/** What these take in their files. A tied tensor's bytes are another's. @param {Tensor[]} tensors */
export const bytesOf = (tensors) => tensors.reduce((sum, t) => sum + (t.alias_of ? 0 : t.bytes), 0);

/** The stored types, the largest share first. @param {Tensor[]} tensors */
export function storedTypes(tensors) {
  const types = [...groupBy(tensors, (t) => t.type)].map(([name, some]) => ({ name, bytes: bytesOf(some) }));
  return sortedBy(types, (type) => -type.bytes);
}
