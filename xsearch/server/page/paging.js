// Convert between page numbers and ranks.
import { isBrowsing } from "./state.js";

// A multiple of 2, 3 and 4, so that the grid's last row is full.
export const PAGE_SIZE = 24;
// Related products that follow the last match.
const MAX_RELATED_PRODUCTS = 12;
// The server's limit on `k + offset` for a search that is ranked by relevance.
const MAX_RELEVANCE_RANK = 10_000;
// Exceeds the size of any catalog. It bounds the `offset` for a page number from the URL.
const MAX_RANK = 100_000_000;

// Return the number of matches, out of `matchCount`, that the server can list for `state`.
export function countListableMatches(state, matchCount) {
  return isBrowsing(state) || state.sort ? matchCount : Math.min(matchCount, MAX_RELEVANCE_RANK);
}

export function countPages(state, matchCount) {
  return Math.max(1, Math.ceil(countListableMatches(state, matchCount) / PAGE_SIZE));
}

// Return the `k` and `offset` for the page of `state`, within the server's limits.
export function computeHitRange(state) {
  const offset = (Math.min(state.page, countPages(state, MAX_RANK)) - 1) * PAGE_SIZE;
  const endRank = countListableMatches(state, offset + PAGE_SIZE + MAX_RELATED_PRODUCTS);
  return { k: endRank - offset, offset };
}

// Return the page's `matches`, and its `related` products, which only the last page has.
export function partitionHits(state, results) {
  const isLastPage = state.page >= countPages(state, results.matches);
  return {
    matches: results.hits.filter((hit) => hit.is_match).slice(0, PAGE_SIZE),
    related: isLastPage ? results.hits.filter((hit) => !hit.is_match).slice(0, MAX_RELATED_PRODUCTS) : [],
  };
}
