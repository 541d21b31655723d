// In a narrow viewport, the filters move from the sidebar into a modal dialog.
import { getElement } from "../dom.js";

// page.css has the same breakpoint.
const narrowViewportQuery = matchMedia("(width < 48rem)");

export function initializeFilterDialog() {
  getElement("open-filters").addEventListener("click", openFilterDialog);
  getElement("filter-dialog").addEventListener("close", () => getElement("columns").before(getElement("connection")));
  narrowViewportQuery.addEventListener("change", moveFilters);
  moveFilters();
}

export function closeFilterDialog() {
  getElement("filter-dialog").close();
}

function openFilterDialog() {
  // A modal dialog covers everything outside it, and the connection status must stay visible.
  getElement("filter-dialog").append(getElement("connection"));
  getElement("filter-dialog").showModal();
}

function moveFilters() {
  closeFilterDialog();
  getElement(narrowViewportQuery.matches ? "dialog-content" : "sidebar").append(getElement("filters"));
}
