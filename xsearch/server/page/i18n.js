// Select the locale, and format labels and numbers in it.
import az from "./locales/az.js";
import en from "./locales/en.js";
import nl from "./locales/nl.js";
import ru from "./locales/ru.js";

// To add a language, add its file to locales/ and list it here.
export const LABELS_BY_LOCALE = { en, nl, az, ru };
export const LOCALE_PARAMETER = "ui";
const DEFAULT_LOCALE = "en";
const STORAGE_KEY = "xsearch.locale";

let locale = detectLocale();

// Return the first supported locale among the URL parameter, the stored choice and the browser's languages.
function detectLocale() {
  const tags = [new URLSearchParams(location.search).get(LOCALE_PARAMETER), readStoredLocale(), ...navigator.languages];
  const codes = tags.map((tag) => tag?.toLowerCase().split("-")[0]);
  return codes.find((code) => Object.hasOwn(LABELS_BY_LOCALE, code)) ?? DEFAULT_LOCALE;
}

function readStoredLocale() {
  try {
    return localStorage.getItem(STORAGE_KEY);
  } catch {
    return null; // The browser blocks storage.
  }
}

export function getLocale() {
  return locale;
}

export function setLocale(code) {
  locale = code;
  try {
    localStorage.setItem(STORAGE_KEY, code);
  } catch {
    // The browser blocks storage, so the choice lasts until the page is closed.
  }
}

// Return the label `key`, with each `{name}` replaced by `values[name]`. A label that has plural forms is an object
// keyed by the categories of Intl.PluralRules, and `values.count` selects one.
export function formatLabel(key, values = {}) {
  const label = LABELS_BY_LOCALE[locale][key] ?? LABELS_BY_LOCALE[DEFAULT_LOCALE][key];
  const template = label.other ? (label[new Intl.PluralRules(locale).select(values.count)] ?? label.other) : label;
  return template.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? formatNumber(values[name]) : values[name],
  );
}

export function formatNumber(number, options = {}) {
  return number.toLocaleString(LABELS_BY_LOCALE[locale].numberLocale ?? locale, options);
}

// Return the translation of a field's name. An unknown name, such as "frame_size", becomes "Frame size".
export function formatFieldName(field) {
  return findCatalogTerm(field) ?? field.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}

// Return `value` as text. Only the values of `availability` are translated, because the others are the catalog's.
export function formatFieldValue(field, value) {
  return (field === "availability" && findCatalogTerm(value)) || value;
}

function findCatalogTerm(term) {
  const { catalogTerms } = LABELS_BY_LOCALE[locale];
  return Object.hasOwn(catalogTerms, term) ? catalogTerms[term] : null;
}
