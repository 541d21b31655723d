// The search page's entry point. It connects the page's events to the controller.
import { ConnectionStatus } from "./connection.js";
import { SearchController } from "./controller.js";
import { getElement } from "./dom.js";
import { toggleValue } from "./facet-values.js";
import { replaceUrl } from "./history.js";
import { setLocale } from "./i18n.js";
import { buildUrl, getSelection, INITIAL_STATE, NO_FILTERS, setSelection } from "./state.js";
import { SuggestionList } from "./suggestions.js";
import { handleImageError } from "./views/cards.js";
import { hasQueryPrice } from "./views/chips.js";
import { setBranchExpanded, setListExpanded, setValueSearch } from "./views/facets.js";
import { closeFilterDialog, initializeFilterDialog } from "./views/filter-dialog.js";
import { focusResults, renderPage } from "./views/page.js";
import { readPriceInputs, resetPriceInputs } from "./views/price-filter.js";

const controller = new SearchController(renderPage);
const queryInput = getElement("q");
const suggestionList = new SuggestionList(submitSuggestion);

// The click handlers, by `data-action`. Each receives the element's dataset.
const ACTIONS = {
  selectValue: ({ field, value }) => selectValue(field, value, true),
  deselectValue: ({ field, value }) => selectValue(field, value, false),
  removePriceRange: () => controller.update({ min: null, max: null }),
  removeQueryPrice: () => controller.update({ ignoresQueryPrice: true }),
  clearFilters,
  showAllProducts,
  submitCorrection,
  goToPage,
  toggleList,
  toggleBranch,
  closeDialog: closeFilterDialog,
  openProduct: () => controller.commitDraft(),
  retry: () => controller.search(),
};

function selectValue(field, value, isSelected) {
  const values = toggleValue(field, getSelection(controller.state, field), value, isSelected);
  controller.update(setSelection(controller.state, field, values));
  // Scroll up to the first product, but no further, so that the sticky sidebar does not move under the pointer.
  scrollTo(0, Math.min(scrollY, getElement("columns").offsetTop));
}

function clearFilters() {
  const ignoresQueryPrice = controller.state.ignoresQueryPrice || hasQueryPrice(controller);
  resetPriceInputs();
  controller.update({ ...NO_FILTERS, ignoresQueryPrice });
}

function showAllProducts() {
  queryInput.value = "";
  controller.update(INITIAL_STATE);
}

function submitSuggestion(suggestion, language) {
  queryInput.value = suggestion;
  controller.submitSuggestion(suggestion, language);
}

function submitCorrection() {
  controller.submitCorrection();
  queryInput.value = controller.state.query;
}

async function goToPage({ page }) {
  const focusedElement = document.activeElement;
  const isCurrent = await controller.update({ page: Number(page) });
  // The user may have moved to an input while the page was loading.
  if (isCurrent && (document.activeElement === focusedElement || !document.activeElement.matches("input"))) {
    focusResults();
  }
}

function toggleList({ field, listKey, expand }) {
  setListExpanded(field, listKey, expand === "true");
  controller.loadAllFacetValues(field);
  controller.render();
}

function toggleBranch({ field, branchKey, expand }) {
  setBranchExpanded(branchKey, expand === "true");
  controller.loadAllFacetValues(field);
  controller.render();
}

function handleClick(event) {
  const element = event.target.closest("[data-action]");
  if (!element) return;
  if (element.matches("#pagination a, #notices a")) {
    // With a modifier key, the browser opens the link in another tab or window.
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
  }
  ACTIONS[element.dataset.action](element.dataset);
}

function handleFilterInput({ target }) {
  if (target.type === "checkbox") {
    selectValue(target.name, target.value, target.checked);
  } else if (target.type === "search") {
    setValueSearch(target.name, target.value);
    controller.render();
  }
}

function handleQuerySubmit(event) {
  event.preventDefault();
  controller.submitQuery(queryInput.value);
}

function handlePriceChange(event) {
  event.preventDefault();
  const range = readPriceInputs();
  if (range && (range.min !== controller.state.min || range.max !== controller.state.max)) controller.update(range);
  else controller.render();
}

function handleLocaleChange({ target }) {
  setLocale(target.value);
  replaceUrl(buildUrl(controller.state));
  // The locale is also the preferred language of an ambiguous query.
  controller.search();
}

function loadUrl() {
  suggestionList.close();
  resetPriceInputs();
  controller.loadUrl();
  queryInput.value = controller.state.query;
}

function retryIfUnreachable() {
  if (controller.connection.status === ConnectionStatus.UNREACHABLE) controller.search();
}

queryInput.addEventListener("input", () => controller.typeQuery(queryInput.value));
getElement("search-form").addEventListener("submit", handleQuerySubmit);
getElement("price-form").addEventListener("submit", handlePriceChange);
getElement("price-form").addEventListener("change", handlePriceChange);
getElement("filters").addEventListener("input", handleFilterInput);
getElement("sort").addEventListener("change", ({ target }) => controller.update({ sort: target.value }));
getElement("ui").addEventListener("change", handleLocaleChange);
getElement("skip").addEventListener("click", focusResults);
document.addEventListener("click", handleClick);
// Error events do not bubble.
getElement("results").addEventListener("error", handleImageError, { capture: true });
addEventListener("popstate", loadUrl);
addEventListener("online", retryIfUnreachable);
initializeFilterDialog();

// The user may have started typing before this module was loaded.
if (queryInput.value) controller.typeQuery(queryInput.value);
else loadUrl();
