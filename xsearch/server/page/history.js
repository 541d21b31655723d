// Write URLs to the browser's history. A draft is a query that has been typed but not submitted. It replaces the URL
// of the current entry, so that it survives a reload, and `history.state` keeps that entry's committed URL.

export function writeDraftUrl(url) {
  history.replaceState({ committedUrl: history.state?.committedUrl ?? location.href }, "", url);
}

// Add an entry for `url`, unless it is the committed URL. Back then returns to the search that preceded any draft.
export function pushUrl(url) {
  if (history.state?.committedUrl) history.replaceState(null, "", history.state.committedUrl);
  if (url !== location.href) history.pushState(null, "", url);
}

export function replaceUrl(url) {
  history.replaceState(history.state, "", url);
}
