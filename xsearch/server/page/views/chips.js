// Render the active filters as removable chips.
import { createButton, createElement } from "../dom.js";
import { splitPath } from "../facet-values.js";
import { formatFieldName, formatFieldValue, formatLabel } from "../i18n.js";
import { formatPriceRange } from "../prices.js";
import { getSelection } from "../state.js";
import { getFilterCurrency } from "./price-filter.js";

// Return `{ text, action, data }` for each active filter. `action` and `data` are those of `createButton`. A filter is
// active if it is selected and the listed products were filtered by it, so a pending or rejected one is omitted.
export function listActiveFilters(controller) {
  const { state, catalog, listedResponse } = controller;
  if (!listedResponse) return [];
  const { state: appliedState, results } = listedResponse;
  const isApplied = (field, value) => getSelection(appliedState, field).includes(value);
  const filters = [...state.selections].flatMap(([field, values]) =>
    values.filter((value) => isApplied(field, value)).map((value) => ({
      text: `${formatFieldName(field)}: ${formatFieldValue(field, splitPath(field, value).at(-1))}`,
      action: "deselectValue",
      data: { field, value },
    })),
  );
  const addPriceFilter = (action, { min, max, currency }) => {
    if (min === null && max === null) return;
    const rangeText = formatPriceRange(min, max, currency ?? getFilterCurrency(appliedState, catalog));
    filters.push({ text: `${formatLabel("price")} ${rangeText}`, action, data: {} });
  };
  if (state.min === appliedState.min && state.max === appliedState.max) addPriceFilter("removePriceRange", state);
  if (hasQueryPrice(controller)) addPriceFilter("removeQueryPrice", parseQueryPrice(results.filters));
  return filters;
}

// Return whether a price in the query's text filters the listed products.
export function hasQueryPrice({ state, listedResponse }) {
  return !state.ignoresQueryPrice && listedResponse?.results.filters.length > 0;
}

// Return `{ min, max, currency }` for the response's `conditions`, such as "price<=100". An absent value is null.
function parseQueryPrice(conditions) {
  const findOperand = (prefix) => conditions.find((text) => text.startsWith(prefix))?.slice(prefix.length) ?? null;
  const [min, max] = ["price>=", "price<="].map(findOperand).map((operand) => operand && Number(operand));
  return { min, max, currency: findOperand("currency=") };
}

export function renderChips(filters) {
  if (!filters.length) return [];
  const chips = filters.map(({ text, action, data }) => {
    const button = createButton("chip", action, data, `${text} ×`);
    button.ariaLabel = formatLabel("removeFilter", { filter: text });
    return createElement("li", { "data-key": JSON.stringify([action, data]) }, button);
  });
  return [...chips, createElement("li", {}, createButton("link", "clearFilters", {}, formatLabel("clearAll")))];
}
