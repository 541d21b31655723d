// The search state, and its conversion to and from the URL's query string. A state is never modified in place.
import { getLocale, LOCALE_PARAMETER } from "./i18n.js";
import { parsePrice } from "./prices.js";

// The server's limit, in characters.
const MAX_QUERY_LENGTH = 500;
// The prefix of the URL parameters that hold selected facet values, as in `f.brand=Acme`.
const FACET_PREFIX = "f.";
const SORT_ORDERS = ["price", "-price"];
const PAGE_NUMBER_PATTERN = /^[1-9]\d{0,14}$/;

// `selections` maps a field to its selected values.
export const NO_FILTERS = Object.freeze({ selections: new Map(), min: null, max: null });
export const INITIAL_STATE = Object.freeze({
  query: "",
  isHalfTyped: false,
  // The language of an ambiguous query. If it is empty, the locale decides.
  preferredLanguage: "",
  ignoresQueryPrice: false,
  sort: "",
  page: 1,
  ...NO_FILTERS,
});

// Return `{ state, invalidParameters }` for the current URL. The state omits the invalid parameters, which are listed
// as "name=value". Without a `catalog`, field names and languages are not validated.
export function parseUrl(catalog) {
  const state = { ...INITIAL_STATE, selections: new Map() };
  const invalidParameters = [];
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (!value.trim()) continue;
    const changes = parseParameter(name, value, state, catalog);
    if (changes) Object.assign(state, changes);
    else invalidParameters.push(`${name}=${value}`);
  }
  return { state, invalidParameters };
}

// Return the changes that one parameter makes to `state`, or a falsy value if the parameter is invalid.
function parseParameter(name, value, state, catalog) {
  const hasField = (field) => catalog?.fields.includes(field) ?? true;
  if (name.startsWith(FACET_PREFIX)) {
    const field = name.slice(FACET_PREFIX.length);
    return hasField(field) && setSelection(state, field, [...getSelection(state, field), value]);
  }
  switch (name) {
    case "q":
      return { query: value.slice(0, MAX_QUERY_LENGTH) };
    case "half_typed":
      return { isHalfTyped: true };
    case "prefer":
      return (catalog?.languages.includes(value) ?? true) && { preferredLanguage: value };
    case "anyprice":
      return { ignoresQueryPrice: true };
    case "sort":
      return hasField("price") && SORT_ORDERS.includes(value) && { sort: value };
    case "page":
      return PAGE_NUMBER_PATTERN.test(value) && { page: Number(value) };
    case "min":
    case "max": {
      const range = { min: state.min, max: state.max, [name]: parsePrice(value) };
      return hasField("price") && !Number.isNaN(range[name]) && !isInvertedRange(range) && range;
    }
    default:
      // Other parameters, such as utm_source, are not errors.
      return {};
  }
}

// Return the absolute URL of `state`. It names the locale only if the current URL does.
export function buildUrl(state) {
  const url = new URL(location.pathname, location.origin);
  const entries = Object.entries({
    q: state.query,
    half_typed: state.isHalfTyped && 1,
    prefer: state.preferredLanguage,
    anyprice: state.ignoresQueryPrice && 1,
    min: state.min,
    max: state.max,
    sort: state.sort,
    page: state.page > 1 && state.page,
    [LOCALE_PARAMETER]: new URLSearchParams(location.search).has(LOCALE_PARAMETER) && getLocale(),
  });
  url.search = new URLSearchParams(entries.filter(([, value]) => value || value === 0));
  for (const [field, values] of state.selections) {
    for (const value of values) url.searchParams.append(FACET_PREFIX + field, value);
  }
  return url.href;
}

export function isInvertedRange({ min, max }) {
  return min !== null && max !== null && min > max;
}

export function isBrowsing(state) {
  return !state.query.trim();
}

export function hasFilters({ selections, min, max }) {
  return selections.size > 0 || min !== null || max !== null;
}

export function getSelection(state, field) {
  return state.selections.get(field) ?? [];
}

// Return the changes to `state` that select exactly `values` of `field`.
export function setSelection(state, field, values) {
  const selections = new Map(state.selections).set(field, [...new Set(values)]);
  if (!values.length) selections.delete(field);
  return { selections };
}

// Return the state for the corrected query of `response`. It keeps the filters, because it is the same search.
export function applyCorrection({ state, results }) {
  const query = results.did_you_mean.trim();
  return { ...state, query, isHalfTyped: false, preferredLanguage: results.language, page: 1 };
}

// Return the state for `query`. A different query keeps only the sort order, so that no filter applies to it unseen.
export function setQuery(state, query) {
  if (query.trim() === state.query.trim()) return { ...state, query };
  return { ...INITIAL_STATE, query, isHalfTyped: Boolean(query.trim()), sort: state.sort };
}
