// Render the links to other pages of matches.
import { createElement } from "../dom.js";
import { formatLabel, formatNumber } from "../i18n.js";
import { countListableMatches, countPages, PAGE_SIZE } from "../paging.js";
import { buildUrl } from "../state.js";

// Return links to the first, adjacent and last pages, and the range of ranks on the current one.
export function renderPagination(state, matchCount) {
  const { page } = state;
  const pageCount = countPages(state, matchCount);
  if (pageCount === 1) return [];
  const pages = [...new Set([1, page - 1, page, page + 1, pageCount])].filter(
    (number) => number >= 1 && number <= pageCount,
  );
  const numberLinks = pages.flatMap((number, index) => [
    number - pages[index - 1] > 1 && createElement("span", { "aria-hidden": "true" }, "…"),
    renderLink(state, number, formatNumber(number), {
      "aria-label": formatLabel("page", { page: number }),
      "aria-current": number === page && "page",
    }),
  ]);
  const listableCount = countListableMatches(state, matchCount);
  const lastRank = Math.min(page * PAGE_SIZE, listableCount);
  const range = { first: (page - 1) * PAGE_SIZE + 1, last: lastRank, count: matchCount };
  return [
    page > 1 && renderLink(state, page - 1, "‹", { rel: "prev", "aria-label": formatLabel("previous") }),
    ...numberLinks,
    page < pageCount && renderLink(state, page + 1, "›", { rel: "next", "aria-label": formatLabel("next") }),
    createElement("p", { class: "muted" }, formatLabel("productRange", range)),
    page === pageCount && listableCount < matchCount && createElement("p", {}, formatLabel("rankLimit")),
  ];
}

function renderLink(state, page, text, attributes) {
  const dataAttributes = { "data-action": "goToPage", "data-page": page, "data-key": attributes.rel ?? page };
  return createElement("a", { href: buildUrl({ ...state, page }), ...dataAttributes, ...attributes }, text);
}
