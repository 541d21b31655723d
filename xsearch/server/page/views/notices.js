// Render the notices above the products: request problems, a correction, the lack of a match, and the API's notes.
import { createButton, createElement } from "../dom.js";
import { formatLabel } from "../i18n.js";
import { applyCorrection, buildUrl, hasFilters, isBrowsing } from "../state.js";

// The labels that translate the API's notes. A pattern's named groups fill the label's placeholders.
const NOTE_PATTERN_BY_LABEL_KEY = {
  noteNoPrices: /^The price was not applied: the catalog has no prices/,
  noteExcludedRange: /^The price was not applied: a price range cannot be excluded/,
  noteOtherCurrency: /^The price in (?<currency>\S+) was not applied: prices are in (?<currencies>.+)\.$/,
  noteAssumedPrice: /^The query names no currency, so its number was taken to be a price/,
  noteAssumedCurrency: /^The catalog names no currency, .* in (?<currency>\S+)\.$/,
  noteMixedCurrencies: /^Prices in (?<currencies>.+) were compared as plain numbers/,
};
// This note is omitted, because the page builds its own from the response's `relaxed`.
const RELAXED_NOTE_PREFIX = "No product matches every word";
// Longer text from the URL is cut, in characters.
const MAX_QUOTED_LENGTH = 100;

export function renderNotices(controller) {
  const { state, problems, response, draft } = controller;
  // While typing there are no notices. After a pause there are those that the unfinished word cannot have caused.
  if (draft && !draft.isPaused) return [];
  const notices = renderProblems(problems);
  // While a request is pending, the response may be for an earlier query.
  if (response?.state.query.trim() === state.query.trim()) {
    const { results } = response;
    if (results.did_you_mean && controller.isQueryFinished) notices.push(renderCorrection({ state, results }));
    if (results.weak && controller.isQueryFinished) notices.push(renderNoMatch(response));
    notices.push(renderRelaxedWords(results.relaxed, controller.unfinishedWord));
    notices.push(...results.notes.filter((note) => !note.startsWith(RELAXED_NOTE_PREFIX)).map(renderNote));
  }
  return notices.filter(Boolean);
}

function renderNotice(...children) {
  return createElement("p", { class: "notice" }, ...children);
}

function renderAction(action, labelKey) {
  return createButton("link", action, { key: action }, formatLabel(labelKey));
}

function renderEnglishText(text) {
  return createElement("span", { lang: "en" }, text);
}

function truncateText(text) {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
}

function renderProblems({ invalidParameters, missingPage, rejection }) {
  const parameters = invalidParameters && truncateText(invalidParameters.join(", "));
  return [
    parameters && renderNotice(formatLabel("invalidParameters", { parameters })),
    missingPage && renderNotice(formatLabel("pageOutOfRange", { page: missingPage })),
    rejection &&
      renderNotice(
        `${formatLabel("requestRejected")} `,
        renderEnglishText(rejection),
        renderAction("showAllProducts", "showAllProducts"),
      ),
  ];
}

function renderCorrection(response) {
  const state = applyCorrection(response);
  const attributes = { href: buildUrl(state), lang: state.preferredLanguage, "data-action": "submitCorrection" };
  return renderNotice(`${formatLabel("didYouMean")}: `, createElement("a", attributes, state.query));
}

function renderNoMatch({ state, results }) {
  if (hasFilters(state) || results.filters.length) {
    return renderNotice(formatLabel("noMatchWithFilters"), renderAction("clearFilters", "removeFilters"));
  }
  if (isBrowsing(state)) return null;
  const text = formatLabel("noMatch", { query: truncateText(state.query.trim()) });
  return renderNotice(text, renderAction("showAllProducts", "showAllProducts"));
}

function renderRelaxedWords(relaxedWords, unfinishedWord) {
  const isUnfinished = (word) => unfinishedWord.toLowerCase().includes(word.toLowerCase().split(" ").at(-1));
  const words = relaxedWords.filter((word) => !isUnfinished(word));
  return words.length > 0 && renderNotice(formatLabel("relaxed", { words: words.join(", ") }));
}

// Return the notice for `note`, translated if it is a known one.
function renderNote(note) {
  for (const [labelKey, pattern] of Object.entries(NOTE_PATTERN_BY_LABEL_KEY)) {
    const match = note.match(pattern);
    if (!match) continue;
    const { currency, currencies } = match.groups ?? {};
    return renderNotice(formatLabel(labelKey, { currency, currencies: currencies?.replaceAll(" and ", ", ") }));
  }
  return renderNotice(renderEnglishText(note));
}
