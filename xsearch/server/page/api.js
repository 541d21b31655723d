// Requests to the HTTP API.
import { CATEGORY_FIELD } from "./facet-values.js";
import { getLocale } from "./i18n.js";
import { computeHitRange } from "./paging.js";

// Values per facet. The maximum is requested only after a list is expanded, because it enlarges every response.
export const DEFAULT_FACET_LIMIT = 100;
export const MAX_FACET_LIMIT = 1000;
// Facets for variant options, such as size and color.
const MAX_OPTION_FACETS = 3;
// This many options fit above a phone's keyboard.
const SUGGESTION_COUNT = 5;
const REQUEST_TIMEOUT_MS = 15_000;
// Request Timeout and Too Many Requests, which a proxy may send.
const TRANSIENT_CLIENT_ERROR_STATUSES = [408, 429];

// The server rejected the request, so a retry would fail too.
export class RejectedRequestError extends Error {}

async function fetchJson(url, signal) {
  const response = await fetch(url, {
    signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)].filter(Boolean)),
    // The server prefers this language for an ambiguous query, but only if the index has it.
    headers: { "Accept-Language": getLocale() },
  });
  if (response.ok) return response.json();
  const statusText = `HTTP ${response.status}`;
  if (response.status >= 500 || TRANSIENT_CLIENT_ERROR_STATUSES.includes(response.status)) throw new Error(statusText);
  const body = await response.json().catch(() => null);
  throw new RejectedRequestError(body?.error ?? statusText);
}

// Return the catalog's public `fields`, its `currencies`, its query `languages`, and the page's `facetFields`.
export async function fetchCatalog(signal) {
  const { fields, option_fields: optionFields, currencies, languages } = await fetchJson("health", signal);
  const candidates = new Set([CATEGORY_FIELD, "brand", ...optionFields.slice(0, MAX_OPTION_FACETS), "availability"]);
  if (currencies.length > 1) candidates.add("currency");
  return { fields, currencies, languages, facetFields: [...candidates].filter((field) => fields.includes(field)) };
}

// Return the response of `GET /search` for `state`. `signal` is optional.
export function fetchResults(state, catalog, facetLimit, signal) {
  const parameters = new URLSearchParams({ q: state.query, ...computeHitRange(state), facet_limit: facetLimit });
  // The price facet gives the price range.
  const facetFields = catalog.fields.includes("price") ? [...catalog.facetFields, "price"] : catalog.facetFields;
  // The response has the match count only with a facet, and every catalog has an id field.
  for (const field of facetFields.length ? facetFields : ["id"]) parameters.append("facet", field);
  for (const condition of buildConditions(state)) parameters.append("where", condition);
  if (state.sort) parameters.set("sort", state.sort);
  if (state.ignoresQueryPrice) parameters.set("query_price", false);
  if (state.isHalfTyped) parameters.set("half_typed", true);
  if (state.preferredLanguage) parameters.set("prefer", state.preferredLanguage);
  return fetchJson(`search?${parameters}`, signal);
}

// Return the response of `GET /suggest`. The request has no conditions, because a new query clears the filters.
export function fetchSuggestions(query, signal) {
  return fetchJson(`suggest?${new URLSearchParams({ q: query, k: SUGGESTION_COUNT })}`, signal);
}

// Return whether a higher facet limit may give more values of `field` than `response` has. `response` may be null.
export function isFacetTruncated(response, field) {
  return response?.facetLimit < MAX_FACET_LIMIT && response.results.facets[field]?.length >= response.facetLimit;
}

function buildConditions({ selections, min, max }) {
  const quoteValue = (value) => `"${value.replaceAll('"', '""')}"`;
  const conditions = [...selections].map(([field, values]) => `${field} in (${values.map(quoteValue).join(",")})`);
  if (min !== null) conditions.push(`price>=${min}`);
  if (max !== null) conditions.push(`price<=${max}`);
  return conditions;
}
