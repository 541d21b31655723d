// Read and update the inputs of the price range.
import { getElement, patchChildren } from "../dom.js";
import { formatLabel } from "../i18n.js";
import { formatPriceInput, formatPriceRange, parsePrice } from "../prices.js";
import { getSelection, isInvertedRange } from "../state.js";

const BOUNDS = ["min", "max"];

// The values that the inputs last corresponded to. An input is written only if the state differs from these, so that
// rendering does not erase what is being typed.
let synchronizedValues = {};
let errorLabelKey = null;

// Return the currency that a price filter compares, or null if there is none or several.
export function getFilterCurrency(state, catalog) {
  const currencies = state.selections.has("currency") ? getSelection(state, "currency") : catalog?.currencies;
  return currencies?.length === 1 ? currencies[0] : null;
}

// Return the inputs' `{ min, max }`. If they are invalid, return null; the next update then shows the cause.
export function readPriceInputs() {
  const range = Object.fromEntries(BOUNDS.map((bound) => [bound, parsePrice(getElement(bound).value)]));
  const isInverted = isInvertedRange(range);
  for (const bound of BOUNDS) getElement(bound).ariaInvalid = isInverted || Number.isNaN(range[bound]);
  errorLabelKey = null;
  if (isInverted) errorLabelKey = "invertedPriceRange";
  if (Object.values(range).some(Number.isNaN)) errorLabelKey = "invalidPrice";
  if (errorLabelKey) return null;
  Object.assign(synchronizedValues, range);
  return range;
}

// Make the next update overwrite the inputs, even if the state's range is unchanged.
export function resetPriceInputs() {
  synchronizedValues = {};
}

// `catalog` and `results` may be missing.
export function updatePriceFilter(state, catalog, results) {
  if (["query", ...BOUNDS].some((name) => state[name] !== synchronizedValues[name])) overwriteInputs(state);
  getElement("price-form").hidden = !catalog?.fields.includes("price");
  const stats = results?.facet_stats?.price;
  getElement("min").placeholder = stats ? formatPriceInput(Math.floor(stats.min)) : "";
  getElement("max").placeholder = stats ? formatPriceInput(Math.ceil(stats.max)) : "";
  const statsText = stats && formatPriceRange(stats.min, stats.max, getFilterCurrency(state, catalog));
  patchChildren(getElement("price-stats"), [statsText]);
  patchChildren(getElement("price-error"), [errorLabelKey && formatLabel(errorLabelKey)]);
}

function overwriteInputs(state) {
  for (const bound of BOUNDS) {
    getElement(bound).value = formatPriceInput(state[bound]);
    getElement(bound).ariaInvalid = false;
  }
  synchronizedValues = { query: state.query, min: state.min, max: state.max };
  errorLabelKey = null;
}
