// Render the whole page from the controller's properties. The query input is never written here.
import { ConnectionStatus } from "../connection.js";
import { createButton, createElement, getElement, patchChildren, preserveFocus, preserveScrollPosition } from "../dom.js";
import { CATEGORY_FIELD } from "../facet-values.js";
import { formatLabel, formatNumber, getLocale, LABELS_BY_LOCALE } from "../i18n.js";
import { partitionHits } from "../paging.js";
import { hasFilters, isBrowsing } from "../state.js";
import { renderProductCard } from "./cards.js";
import { listActiveFilters, renderChips } from "./chips.js";
import { renderFacet } from "./facets.js";
import { renderNotices } from "./notices.js";
import { renderPagination } from "./pagination.js";
import { updatePriceFilter } from "./price-filter.js";
import { renderShortcuts } from "./shortcuts.js";

export function renderPage(controller) {
  preserveFocus(() => {
    updateLabels(controller.state);
    updateConnectionStatus(controller);
    getElement("columns").hidden = !controller.catalog && !controller.problems.rejection;
    const activeFilters = listActiveFilters(controller);
    updateToolbar(controller, activeFilters);
    updateSummary(controller, activeFilters);
    preserveScrollPosition(() => updateFilters(controller), getElement("filters").parentElement);
    updateResults(controller);
  }, getElement(getElement("filter-dialog").open ? "dialog-submit" : "count"));
}

export function focusResults() {
  getElement("count").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function setContent(id, ...children) {
  patchChildren(getElement(id), children);
}

function updateLabels(state) {
  document.documentElement.lang = getLocale();
  const pageLabel = state.page > 1 && formatLabel("page", state);
  document.title = [state.query.trim(), pageLabel, formatLabel("search")].filter(Boolean).join(" – ");
  for (const element of document.querySelectorAll("[data-label]")) {
    patchChildren(element, [formatLabel(element.dataset.label)]);
  }
  for (const element of document.querySelectorAll("[data-aria-label]")) {
    element.ariaLabel = formatLabel(element.dataset.ariaLabel);
  }
  getElement("q").placeholder = formatLabel("placeholder");
  const options = Object.entries(LABELS_BY_LOCALE).map(([code, { languageName }]) =>
    createElement("option", { value: code, lang: code }, languageName),
  );
  setContent("ui", ...options);
  getElement("ui").value = getLocale();
}

function updateConnectionStatus({ connection: { status }, response, listedResponse, isLoading }) {
  const isConnected = status === ConnectionStatus.OK;
  const retryButton = status === ConnectionStatus.UNREACHABLE && createButton("", "retry", {}, formatLabel("retry"));
  setContent("connection", !isConnected && createElement("p", {}, formatLabel(status), retryButton));
  document.body.classList.toggle("stale", !isConnected || response !== listedResponse);
  getElement("results").ariaBusy = isLoading;
}

function updateToolbar({ state, catalog, response, listedResponse }, activeFilters) {
  const count = listedResponse?.results.matches;
  const countText = listedResponse && formatLabel("productCount", { count });
  setContent("count", response === listedResponse ? countText : formatLabel("pressEnter"));
  setContent("latency", response && `${formatNumber(response.results.took_ms, { maximumFractionDigits: 1 })} ms`);
  setContent("open-filters", formatLabel("filters"), activeFilters.length > 0 && ` (${activeFilters.length})`);
  setContent("dialog-submit", listedResponse ? formatLabel("showProducts", { count }) : formatLabel("close"));
  getElement("dialog-clear").hidden = !activeFilters.length;

  const sortSelect = getElement("sort");
  sortSelect.hidden = !catalog?.fields.includes("price");
  patchChildren(sortSelect.options[0], [formatLabel(isBrowsing(state) ? "sortDefault" : "sortRelevance")]);
  sortSelect.value = state.sort;
}

// Update the translation, chips, shortcuts and notices above the products.
function updateSummary(controller, activeFilters) {
  const notices = renderNotices(controller);
  // The height is fixed while a query is typed, so that the products below do not move.
  const summary = getElement("summary");
  const isLocked = Boolean(controller.draft) && !notices.length;
  summary.style.height = isLocked ? summary.style.height || `${summary.getBoundingClientRect().height}px` : "";
  summary.classList.toggle("locked", isLocked);

  setContent("translation", ...renderTranslation(controller));
  setContent("chips", ...renderChips(activeFilters));
  setContent("shortcuts", ...(activeFilters.length ? [] : renderShortcuts(controller.listedResponse)));
  setContent("notices", ...notices);
}

function renderTranslation({ response, listedResponse, isQueryFinished }) {
  if (!response || response !== listedResponse) return [];
  if (isBrowsing(response.state)) return [!hasFilters(response.state) && formatLabel("allProducts")];
  const { english, relaxed } = response.results;
  // `english` includes the relaxed words, so it needs their notice, which an unfinished query may lack.
  if (relaxed.length && !isQueryFinished) return [];
  return english ? [`${formatLabel("translation")}: `, createElement("strong", { lang: "en" }, english)] : [];
}

function updateFilters({ state, catalog, listedResponse }) {
  const fields = catalog?.facetFields ?? [];
  const renderFacets = (predicate) =>
    fields.filter(predicate).map((field) => renderFacet(field, state, listedResponse));
  setContent("category-facet", ...renderFacets((field) => field === CATEGORY_FIELD));
  setContent("facets", ...renderFacets((field) => field !== CATEGORY_FIELD));
  updatePriceFilter(state, catalog, listedResponse?.results);

  const hasFilterControls = fields.length > 0 || Boolean(catalog?.fields.includes("price"));
  for (const id of ["sidebar", "open-filters"]) getElement(id).hidden = !hasFilterControls;
}

function updateResults({ catalog, listedResponse }) {
  getElement("results").hidden = !listedResponse;
  if (!listedResponse) return;
  const { state, results } = listedResponse;
  const { matches, related } = partitionHits(state, results);
  setContent("hits", ...matches.map((hit) => renderProductCard(hit, catalog)));
  setContent("pagination", ...renderPagination(state, results.matches));
  setContent("related-hits", ...related.map((hit) => renderProductCard(hit, catalog)));
  getElement("related").hidden = !related.length;
}
