// Render a hit as a product card. Only http(s) URLs become links or images.
import { createElement } from "../dom.js";
import { CATEGORY_FIELD, splitPath } from "../facet-values.js";
import { formatFieldValue } from "../i18n.js";
import { formatPrice } from "../prices.js";

// Captures a token's leading punctuation, its word and its trailing punctuation.
const TOKEN_PATTERN = /^([.,;:!?()[\]|]*)(.*?)([.,;:!?()[\]|]*)$/s;
const SOLD_OUT = "sold out";
const failedImageUrls = new Set();

export function renderProductCard({ id, fields, matched }, catalog) {
  const title = String(fields.title ?? id);
  const titleNodes = highlightWords(title, matched);
  const href = sanitizeUrl(fields.link);
  const link = href && createElement("a", { href, rel: "noreferrer", "data-action": "openProduct" }, ...titleNodes);
  const [category] = [fields.category].flat();
  const leafCategory = category && splitPath(CATEGORY_FIELD, String(category)).at(-1);
  const details = [fields.brand, leafCategory, fields.options].flat().filter(Boolean).join(" · ");
  const isSoldOut = fields.availability === SOLD_OUT;
  const currency = fields.currency ?? (catalog.currencies.length === 1 ? catalog.currencies[0] : null);
  return createElement(
    "li",
    { class: "card", "data-key": id },
    catalog.fields.includes("image") && renderThumbnail(sanitizeUrl(fields.image), title),
    createElement("h3", { lang: "en" }, ...(link ? [link] : titleNodes)),
    details && createElement("p", { class: "muted", lang: "en" }, details),
    isSoldOut && createElement("p", { class: "sold-out" }, formatFieldValue("availability", SOLD_OUT)),
    typeof fields.price === "number" && createElement("p", { class: "price" }, formatPrice(fields.price, currency)),
  );
}

// Remove an image that failed to load, which reveals the placeholder behind it.
export function handleImageError({ target: image }) {
  failedImageUrls.add(image.getAttribute("src"));
  image.remove();
}

// Return `url` if it is an http, https or protocol-relative URL, and null otherwise.
function sanitizeUrl(url) {
  return /^(https?:)?\/\//i.test(url ?? "") ? url : null;
}

// Return `title` as a list of strings and nodes, with each of `matchedWords` in a <mark> element.
function highlightWords(title, matchedWords) {
  const matchedWordSet = new Set(matchedWords);
  return title.split(/(\s+)/).flatMap((token) => {
    const [, prefix, word, suffix] = token.match(TOKEN_PATTERN);
    return matchedWordSet.has(word) ? [prefix, createElement("mark", {}, word), suffix] : [token];
  });
}

// Return the image at `url`, which may be null, over a placeholder with the first character of `title`.
function renderThumbnail(url, title) {
  const image = url && !failedImageUrls.has(url) && createElement("img", { loading: "lazy", alt: "", src: url });
  return createElement("div", { class: "thumbnail", "aria-hidden": "true" }, [...title][0], image);
}
