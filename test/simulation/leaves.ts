// Objects and edits in one flat form, so that the checks compare them without Pullcord's logic.

const isBranch = (value) => typeof value === 'object' && value !== null && !value.$sealed;

/** Every value by its path, with list items by name. Stamps are left out. */
function flatten(value, path, leaves = {}) {
  if (!isBranch(value)) {
    if (value !== null && value !== undefined) leaves[path.join(' ')] = value;
    return leaves;
  }
  for (const [key, item] of Object.entries(value))
    if (key !== 'name' && !key.startsWith('stamp.'))
      flatten(item, [...path, Array.isArray(value) ? (item?.name ?? key) : key], leaves);
  return leaves;
}

/** Nothing, for no object. */
export function leavesOf(object) {
  if (!object) return {};
  const { spec, data, immutable, metadata } = object;
  return flatten(
    { exists: true, spec, data, immutable, metadata: { labels: metadata.labels } },
    [],
  );
}

export function changesBetween(before, after) {
  return Object.keys({ ...before, ...after })
    .filter((path) => JSON.stringify(before[path]) !== JSON.stringify(after[path]))
    .sort()
    .map((path) => ({ path, from: before[path] ?? null, to: after[path] ?? null }));
}

/** What the edits of a step or of an entry say that they change. */
export function changesOf(edits) {
  const side = (end) =>
    Object.assign(
      {},
      ...edits.map(({ path, [end]: value }) =>
        path.length === 0
          ? leavesOf(value)
          : flatten(
              value,
              path.map((key) => key.name ?? key),
            ),
      ),
    );
  return changesBetween(side('before'), side('after'));
}
