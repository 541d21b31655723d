// The query input's list of suggestions: an ARIA combobox with manual selection. The focus stays in the input, and
// `aria-activedescendant` names the active option.
import { fetchSuggestions } from "./api.js";
import { createElement, getElement, patchChildren } from "./dom.js";
import { formatLabel } from "./i18n.js";

const NO_SUGGESTIONS = Object.freeze({ suggestions: [], language: null });
// The `keyCode` of a key that an IME handles. Safari sets only this for the Enter that ends a composition.
const IME_KEY_CODE = 229;
const CARET_KEYS = ["ArrowLeft", "ArrowRight", "Home", "End"];

export class SuggestionList {
  #input = getElement("q");
  #listbox = getElement("suggestions");
  #onSelect;
  #abortController = new AbortController();
  #response = NO_SUGGESTIONS;
  // The text of the active option, or null if Enter submits the typed text.
  #activeSuggestion = null;

  // `onSelect` receives the selected suggestion and its language.
  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.#input.addEventListener("input", () => this.#loadSuggestions());
    this.#input.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    this.#input.addEventListener("blur", () => this.close());
    this.#input.form.addEventListener("submit", () => this.close());
    // The default action would blur the input, which closes the list before the click. A tap also fires this event.
    this.#listbox.addEventListener("mousedown", (event) => event.preventDefault());
    this.#listbox.addEventListener("click", ({ target }) => {
      if (target.role === "option") this.#selectSuggestion(target.textContent);
    });
  }

  // Hide the list, and abort any pending request so that its response cannot reopen it.
  close() {
    this.#abortController.abort();
    this.#setResponse(NO_SUGGESTIONS);
  }

  // This also runs during an IME composition, because Android keyboards compose every word.
  async #loadSuggestions() {
    this.#abortController.abort();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    this.#setActiveSuggestion(null);
    const query = this.#input.value;
    // Suggestions are optional, so a failed request only closes the list.
    const response = query.trim() ? await fetchSuggestions(query, signal).catch(() => null) : null;
    if (!signal.aborted) this.#setResponse(response?.suggestions ? response : NO_SUGGESTIONS);
  }

  #handleKeyDown(event) {
    if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
    const isOpen = !this.#listbox.hidden;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (isOpen) this.#moveActiveSuggestion(event.key === "ArrowDown" ? 1 : -1);
      else this.#loadSuggestions();
    } else if (event.key === "Enter" && this.#activeSuggestion !== null) {
      event.preventDefault();
      this.#selectSuggestion(this.#activeSuggestion);
    } else if (event.key === "Escape") {
      // The default action clears the input.
      if (isOpen) event.preventDefault();
      this.close();
    } else if (CARET_KEYS.includes(event.key)) {
      this.#setActiveSuggestion(null);
    }
  }

  // Move by `offset` in a cycle of the options and the typed text.
  #moveActiveSuggestion(offset) {
    const cycle = [null, ...this.#response.suggestions];
    this.#setActiveSuggestion(cycle.at((cycle.indexOf(this.#activeSuggestion) + offset) % cycle.length));
  }

  #selectSuggestion(suggestion) {
    const { language } = this.#response;
    this.close();
    this.#onSelect(suggestion, language);
  }

  #setResponse(response) {
    this.#response = response;
    this.#setActiveSuggestion(response.suggestions.includes(this.#activeSuggestion) ? this.#activeSuggestion : null);
  }

  #setActiveSuggestion(suggestion) {
    this.#activeSuggestion = suggestion;
    this.#render();
  }

  #render() {
    const { suggestions, language } = this.#response;
    const options = suggestions.map((text, index) => {
      const attributes = { id: `suggestion-${index}`, role: "option", lang: language, "data-key": text };
      return createElement("li", { ...attributes, "aria-selected": String(text === this.#activeSuggestion) }, text);
    });
    patchChildren(this.#listbox, options);
    const count = suggestions.length;
    this.#listbox.hidden = !count;
    this.#input.ariaExpanded = count > 0;
    const activeOption = this.#listbox.querySelector("[aria-selected=true]");
    if (activeOption) this.#input.setAttribute("aria-activedescendant", activeOption.id);
    else this.#input.removeAttribute("aria-activedescendant");
    patchChildren(getElement("suggestion-count"), [count > 0 && formatLabel("suggestionCount", { count })]);
  }
}
