// Render the top categories and brands as rows of buttons, for a viewport that is too narrow for the sidebar.
import { createButton, createElement } from "../dom.js";
import { buildValueTree, CATEGORY_FIELD } from "../facet-values.js";
import { formatFieldName } from "../i18n.js";
import { isBrowsing } from "../state.js";

const SHORTCUT_FIELDS = [CATEGORY_FIELD, "brand"];
const MAX_SHORTCUTS_PER_FIELD = 12;

// Return the rows for `response`, which may be null. A search with a query has none.
export function renderShortcuts(response) {
  if (!response || !isBrowsing(response.state)) return [];
  return SHORTCUT_FIELDS.map((field) => renderRow(field, response.results.facets[field] ?? []));
}

function renderRow(field, valueCounts) {
  let nodes = buildValueTree(field, valueCounts, []);
  // A level with a single category offers no choice.
  while (nodes.length === 1) nodes = nodes[0].children;
  if (!nodes.length) return null;
  const buttons = nodes
    .slice(0, MAX_SHORTCUTS_PER_FIELD)
    .map(({ name, value }) => createButton("chip", "selectValue", { field, value }, name));
  const label = formatFieldName(field);
  const caption = createElement("span", { class: "muted", "aria-hidden": "true" }, label);
  return createElement("div", { class: "shortcut-row", role: "group", "aria-label": label }, caption, ...buttons);
}
