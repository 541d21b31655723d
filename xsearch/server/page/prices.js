// Parse and format prices.
import { formatNumber } from "./i18n.js";

// A currency symbol or name before or after the amount, and the Dutch suffix in "50,-".
const CURRENCY_AFFIX_PATTERN = /^[\p{Sc}\p{L}]{1,3}|(,-)?(\p{Sc}|\p{L}{3,6})?$/gu;
// Digit groups of three with one separator, then optional decimals after a different separator: "1.299,50".
const GROUPED_AMOUNT_PATTERN =
  /^(?<integer>[1-9]\d{0,2}(?<separator>[.,'])\d{3}(\k<separator>\d{3}){0,2})((?!\k<separator>)[.,](?<decimals>\d{0,2}))?$/;
const PLAIN_AMOUNT_PATTERN = /^(?=.*\d)(?<integer>\d{0,12})([.,](?<decimals>\d{0,6}))?$/;
const CURRENCY_CODE_PATTERN = /^[A-Z]{3}$/;
// A bound has as many decimals as PLAIN_AMOUNT_PATTERN accepts, because a rounded one would be another condition.
const BOUND_FORMAT = { maximumFractionDigits: 6, trailingZeroDisplay: "stripIfInteger" };

// Return the amount in `text`, null if `text` is blank, or NaN if it is not a price. A comma and a period are both
// decimal separators in every locale, except before exactly three digits: "1.299" and "1,299" are 1299.
export function parsePrice(text) {
  if (!text.trim()) return null;
  const amountText = text.replace(/\s/g, "").replace(CURRENCY_AFFIX_PATTERN, "");
  const match = amountText.match(GROUPED_AMOUNT_PATTERN) ?? amountText.match(PLAIN_AMOUNT_PATTERN);
  if (!match) return NaN;
  return Number(`0${match.groups.integer.replace(/\D/g, "")}.${match.groups.decimals ?? ""}`);
}

// Return `amount` with its `currency`, which may be null. `options` are those of Intl.NumberFormat.
export function formatPrice(amount, currency, options = {}) {
  if (CURRENCY_CODE_PATTERN.test(currency)) return formatNumber(amount, { style: "currency", currency, ...options });
  return [formatNumber(amount, { minimumFractionDigits: 2, ...options }), currency].filter(Boolean).join(" ");
}

// Return a range such as "€10 – €49.95". A bound that is null is open.
export function formatPriceRange(min, max, currency) {
  const formatBound = (amount) => formatPrice(amount, currency, BOUND_FORMAT);
  if (min === null) return `≤ ${formatBound(max)}`;
  if (max === null) return `≥ ${formatBound(min)}`;
  return min === max ? formatBound(min) : `${formatBound(min)} – ${formatBound(max)}`;
}

// Return `amount` as the text of an input.
export function formatPriceInput(amount) {
  if (amount === null) return "";
  return formatPrice(amount, null, { useGrouping: false, trailingZeroDisplay: "stripIfInteger" });
}
