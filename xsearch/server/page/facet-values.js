// Compare facet values as the server does, and arrange them in a tree. Only categories have more than one level.

export const CATEGORY_FIELD = "category";
const PATH_SEPARATOR = " > ";

// Return the names of the levels of `value`, from the root down.
export function splitPath(field, value) {
  return field === CATEGORY_FIELD ? value.split(">").map((name) => name.trim()) : [value];
}

// Return a key that is equal for values that differ only in letter case or spacing.
export function normalizeValue(value) {
  return value.toLowerCase().replaceAll(">", PATH_SEPARATOR).replace(/\s+/g, " ").trim();
}

// Return `selectedValues` with `value` added or removed. A category replaces its selected ancestors and descendants,
// so that each selected value has an effect.
export function toggleValue(field, selectedValues, value, isSelected) {
  const key = normalizeValue(value);
  const otherValues = selectedValues.filter((other) => {
    const otherKey = normalizeValue(other);
    const isNested = key.startsWith(otherKey + PATH_SEPARATOR) || otherKey.startsWith(key + PATH_SEPARATOR);
    return otherKey !== key && !(field === CATEGORY_FIELD && isNested);
  });
  return isSelected ? [...otherValues, value] : otherValues;
}

// Return the root nodes for the response's `valueCounts`, in their order. `selectedValues` are included even if the
// response lacks them, with a `count` of null. `hasSelection` is true for a selected node and for its ancestors.
export function buildValueTree(field, valueCounts, selectedValues) {
  const roots = [];
  const nodeByKey = new Map();

  function insertPath(value) {
    const names = splitPath(field, value);
    let siblings = roots;
    return names.map((name, index) => {
      const path = names.slice(0, index + 1).join(PATH_SEPARATOR);
      const key = normalizeValue(path);
      if (!nodeByKey.has(key)) {
        const node = { key, value: path, name, count: null, isSelected: false, hasSelection: false, children: [] };
        nodeByKey.set(key, node);
        siblings.push(node);
      }
      siblings = nodeByKey.get(key).children;
      return nodeByKey.get(key);
    });
  }

  for (const { value, count } of valueCounts) insertPath(String(value)).at(-1).count = count;
  for (const pathNodes of selectedValues.map(insertPath)) {
    pathNodes.at(-1).isSelected = true;
    for (const node of pathNodes) node.hasSelection = true;
  }
  return roots;
}
