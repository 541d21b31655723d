// Render a facet as a list of checkboxes, or as a tree for categories. This module keeps track of what is expanded.
import { isFacetTruncated } from "../api.js";
import { createButton, createElement } from "../dom.js";
import { buildValueTree, CATEGORY_FIELD, normalizeValue } from "../facet-values.js";
import { formatFieldName, formatFieldValue, formatLabel, formatNumber } from "../i18n.js";
import { compareSizes, isSizeField } from "../sizes.js";
import { getSelection } from "../state.js";

// Values in a collapsed list, in addition to the selected ones.
const COLLAPSED_VALUE_COUNT = 8;
// An expanded list with at least this many values has a search input.
const MIN_SEARCHABLE_VALUE_COUNT = 20;
// These describe the results, so they are shown even if no value would narrow the results.
const DESCRIPTIVE_FIELDS = [CATEGORY_FIELD, "brand"];

const expandedListKeys = new Set();
const isExpandedByBranchKey = new Map();
const searchTextByField = new Map();

export function setListExpanded(field, listKey, isExpanded) {
  if (isExpanded) expandedListKeys.add(listKey);
  else expandedListKeys.delete(listKey);
  searchTextByField.delete(field);
}

export function setBranchExpanded(branchKey, isExpanded) {
  isExpandedByBranchKey.set(branchKey, isExpanded);
}

export function setValueSearch(field, text) {
  searchTextByField.set(field, text);
}

// Return the fieldset for `field`, or null if it has no useful value. `response` may be null.
export function renderFacet(field, state, response) {
  const valueCounts = response?.results.facets[field] ?? [];
  const roots = buildValueTree(field, valueCounts, getSelection(state, field));
  const isUseful = (node) =>
    node.hasSelection || DESCRIPTIVE_FIELDS.includes(field) || node.count !== response.results.matches;
  if (roots.length < 2 && !roots.some(isUseful)) return null;

  const isTruncated = isFacetTruncated(response, field);
  const hasSearchInput =
    field !== CATEGORY_FIELD && expandedListKeys.has(field) && roots.length >= MIN_SEARCHABLE_VALUE_COUNT;
  const searchKey = normalizeValue((hasSearchInput && searchTextByField.get(field)) || "");
  return createElement(
    "fieldset",
    { "data-key": field, "data-focus-scope": true },
    createElement("legend", {}, formatFieldName(field)),
    hasSearchInput && renderSearchInput(field),
    ...renderList(field, field, roots, { isTruncated, searchKey }),
  );
}

function renderSearchInput(field) {
  const label = formatLabel("findValue");
  const attributes = { type: "search", class: "facet-search", autocomplete: "off", name: field };
  const value = searchTextByField.get(field);
  return createElement("input", { ...attributes, value, placeholder: label, "aria-label": label });
}

// Return the list of the sibling `nodes`, and the button that expands it. `isTruncated` means that the server has more
// values. Only nodes that contain `searchKey` are listed.
function renderList(field, listKey, nodes, { isTruncated = false, searchKey = "" } = {}) {
  // A button in place of a single value would save no space.
  const isCollapsible = isTruncated || nodes.length > COLLAPSED_VALUE_COUNT + 1;
  const isExpanded = expandedListKeys.has(listKey);
  const visibleNodes = nodes.filter((node, index) =>
    isCollapsible && !isExpanded ? index < COLLAPSED_VALUE_COUNT || node.hasSelection : node.key.includes(searchKey),
  );
  if (isSizeField(field)) visibleNodes.sort((left, right) => compareSizes(left.name, right.name));

  const items = visibleNodes.map((node) => renderItem(field, node, nodes.length === 1));
  const list = createElement("ul", { class: "facet-values" }, ...items);
  if (!isCollapsible) return [list];
  // An expanded list is truncated again after the query changes.
  const canExpand = !isExpanded || isTruncated;
  const label = formatLabel(canExpand ? "showMore" : "showLess");
  const button = createButton("link", "toggleList", { field, listKey, expand: canExpand }, label);
  button.ariaExpanded = !canExpand;
  const emptyMessage = !items.length && createElement("p", { class: "muted", role: "status" }, formatLabel("noValues"));
  return [list, emptyMessage, button];
}

function renderItem(field, node, isOnlyChild) {
  const branchKey = `${field} ${node.key}`;
  // A branch that a selection has opened stays open, so that deselecting a value does not hide its checkbox.
  if (node.hasSelection && !isExpandedByBranchKey.has(branchKey)) setBranchExpanded(branchKey, true);
  const isExpanded = node.children.length > 0 && (isExpandedByBranchKey.get(branchKey) ?? isOnlyChild);
  const label = createElement(
    "label",
    {},
    createElement("input", { type: "checkbox", name: field, value: node.value, checked: node.isSelected }),
    createElement("span", { class: "facet-name" }, formatFieldValue(field, node.name)),
    createElement("span", { class: "facet-count muted" }, node.count !== null && formatNumber(node.count)),
  );
  const disclosure = field === CATEGORY_FIELD && renderDisclosure(field, node, branchKey, isExpanded);
  return createElement(
    "li",
    { "data-key": node.key },
    createElement("div", { class: "facet-row" }, label, disclosure),
    ...(isExpanded ? renderList(field, branchKey, node.children) : []),
  );
}

// Return the button that shows or hides the children of `node`. For a leaf, return a spacer that aligns its count.
function renderDisclosure(field, node, branchKey, isExpanded) {
  if (!node.children.length) return createElement("span", { class: "disclosure" });
  const button = createButton("disclosure", "toggleBranch", { field, branchKey, expand: !isExpanded }, "›");
  button.ariaExpanded = isExpanded;
  button.ariaLabel = formatLabel("subcategories", { category: node.name });
  return button;
}
