// Apply each change of the search state: write it to the history, fetch its results and render them.
import {
  DEFAULT_FACET_LIMIT,
  fetchCatalog,
  fetchResults,
  isFacetTruncated,
  MAX_FACET_LIMIT,
  RejectedRequestError,
} from "./api.js";
import { Connection } from "./connection.js";
import { CATEGORY_FIELD } from "./facet-values.js";
import { pushUrl, replaceUrl, writeDraftUrl } from "./history.js";
import { countPages } from "./paging.js";
import { applyCorrection, buildUrl, INITIAL_STATE, parseUrl, setQuery } from "./state.js";

// The time without a keystroke after which typing counts as paused.
const TYPING_PAUSE_MS = 1200;

export class SearchController {
  state = parseUrl().state;
  catalog = null;
  // The latest response, and the state that it is for: `{ state, results, facetLimit }`.
  response = null;
  // The response whose products are listed. It lags `response` while an unfinished word has no match.
  listedResponse = null;
  // While a query is typed but not submitted: `{ committedState, isPaused }`.
  draft = null;
  // Why the page does not show what was requested: `{ invalidParameters, missingPage, rejection }`, each optional.
  problems = {};
  isLoading = false;
  connection = new Connection(() => this.render());
  #renderPage;
  #facetLimit = DEFAULT_FACET_LIMIT;
  #pauseTimer;

  constructor(renderPage) {
    this.#renderPage = renderPage;
  }

  // The last word of a draft, or "" if there is no draft or it ends with a space.
  get unfinishedWord() {
    return this.draft ? this.state.query.match(/\S*$/)[0] : "";
  }

  // Whether warnings about the whole query may be shown.
  get isQueryFinished() {
    return !this.draft || (this.draft.isPaused && !this.unfinishedWord);
  }

  render() {
    const isProvisional = this.isLoading || !this.isQueryFinished;
    const keepsList = isProvisional && this.listedResponse && this.response?.results.weak;
    if (!keepsList) this.listedResponse = this.response;
    this.#renderPage(this);
  }

  // Search for the current URL, on page load and after back or forward.
  loadUrl() {
    this.#endDraft();
    return this.#setState(parseUrl(this.catalog).state);
  }

  // Search for `query` while it is being typed, without adding a history entry.
  typeQuery(query) {
    this.draft = { committedState: this.draft?.committedState ?? this.state, isPaused: false };
    clearTimeout(this.#pauseTimer);
    this.#pauseTimer = setTimeout(() => this.#handleTypingPause(), TYPING_PAUSE_MS);
    const state = setQuery(this.draft.committedState, query);
    writeDraftUrl(buildUrl(state));
    return this.#setState(state);
  }

  submitQuery(query) {
    this.#endDraft();
    const state = setQuery(this.state, query.trim());
    return this.update({ ...state, isHalfTyped: false, ignoresQueryPrice: false, page: 1 });
  }

  // Search for `suggestion` as a complete query in `language`, with no filters.
  submitSuggestion(suggestion, language) {
    this.#endDraft();
    return this.update({ ...INITIAL_STATE, query: suggestion, preferredLanguage: language, sort: this.state.sort });
  }

  // Search for the response's `did_you_mean`.
  submitCorrection() {
    this.#endDraft();
    return this.update(applyCorrection({ state: this.state, results: this.response.results }));
  }

  // Apply `changes` to the state as a new history entry. The page number is reset unless `changes` sets it.
  update(changes) {
    this.commitDraft();
    const state = { ...this.state, page: 1, ...changes };
    pushUrl(buildUrl(state));
    return this.#setState(state);
  }

  // Give a draft its own history entry, because the user has acted on its results.
  commitDraft() {
    if (this.draft) pushUrl(buildUrl(this.state));
    this.#endDraft();
  }

  // Fetch the values of `field` beyond the default limit, if it has any.
  loadAllFacetValues(field) {
    if (!isFacetTruncated(this.listedResponse, field)) return;
    this.#facetLimit = MAX_FACET_LIMIT;
    this.search();
  }

  // Fetch and render the results for the current state. Return false if a later search superseded this one.
  async search() {
    this.isLoading = true;
    this.render();
    try {
      const response = await this.connection.run((signal) => this.#fetchResponse(signal));
      if (!response) return false;
      this.response = response;
      this.problems.rejection = null;
    } catch (error) {
      this.response = null;
      this.problems.rejection = error.message;
    }
    this.isLoading = false;
    this.render();
    return true;
  }

  #setState(state) {
    if (state.query !== this.state.query) this.#facetLimit = DEFAULT_FACET_LIMIT;
    this.state = state;
    this.problems = {};
    return this.search();
  }

  // Replace the state with an equivalent or corrected one, in the same history entry.
  #correctState(state) {
    this.state = state;
    replaceUrl(buildUrl(state));
  }

  #endDraft() {
    clearTimeout(this.#pauseTimer);
    this.draft = null;
  }

  async #fetchResponse(signal) {
    const isCatalogCached = Boolean(this.catalog);
    if (!isCatalogCached) this.catalog = await fetchCatalog(signal);
    try {
      return await this.#fetchValidPage(signal);
    } catch (error) {
      if (!(isCatalogCached && error instanceof RejectedRequestError)) throw error;
      // A new import may have removed a field that the request names.
      this.catalog = await fetchCatalog(signal);
      return this.#fetchValidPage(signal);
    }
  }

  // Return the response for the state, after correcting invalid URL parameters and a page number past the end.
  async #fetchValidPage(signal) {
    const { state: validState, invalidParameters } = parseUrl(this.catalog);
    if (invalidParameters.length) {
      this.problems.invalidParameters = invalidParameters;
      this.#correctState(validState);
    }
    const { state } = this;
    // A selected category shows its subcategories, however few products they have.
    const facetLimit = state.selections.has(CATEGORY_FIELD) ? MAX_FACET_LIMIT : this.#facetLimit;
    const results = await fetchResults(state, this.catalog, facetLimit, signal);
    const pageCount = countPages(state, results.matches);
    if (state.page <= pageCount) return { state, results, facetLimit };
    if (results.matches) this.problems.missingPage = state.page;
    this.#correctState({ ...state, page: pageCount });
    return this.#fetchValidPage(signal);
  }

  // Send the draft as a complete query, because the server does not log half-typed ones. The state stays half-typed if
  // that changes the translation, so that a facet's count is still the total that selecting it gives.
  async #handleTypingPause() {
    this.draft.isPaused = true;
    this.render();
    const { state, response } = this;
    if (!state.isHalfTyped || response?.state !== state) return;
    const completeState = { ...state, isHalfTyped: false };
    const results = await fetchResults(completeState, this.catalog, response.facetLimit).catch(() => null);
    if (this.state === state && results?.english === response.results.english) this.#correctState(completeState);
  }
}
