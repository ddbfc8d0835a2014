// Filter forms that submit themselves, and tables that sort in the browser.
"use strict";

const AUTO_SUBMIT_SELECT = "form[data-auto-submit] select";
// A change this soon after a key press comes from typing or arrow keys, which pass through other options first.
const KEY_CHANGE_WINDOW_MS = 100;

// A timer ends the window, because a busy browser can handle a key press long after its time stamp.
let keyWindowTimer = null;
let pendingSelect = null;

// Submits the form of `select`, and has the next page focus the control named `focusName`.
function submitFilters(select, focusName) {
  pendingSelect = null;
  sessionStorage.filterFocus = focusName ?? "";
  select.form.requestSubmit();
}

function getSortKey(row, columnIndex) {
  const cell = row.cells[columnIndex];
  return cell.dataset.value === undefined ? cell.textContent.trim() : Number(cell.dataset.value);
}

// Sorts numbers descending and text ascending first, and in the other direction on the next call.
function sortTable(header) {
  const headers = [...header.parentElement.cells];
  const columnIndex = headers.slice(0, header.cellIndex).reduce((index, { colSpan }) => index + colSpan, 0);
  const [body] = header.closest("table").tBodies;
  const rows = [...body.rows].map((row) => ({ row, key: getSortKey(row, columnIndex) }));
  const isNumeric = typeof rows[0]?.key === "number";
  const isAscending = header.ariaSort ? header.ariaSort === "descending" : !isNumeric;
  rows.sort((a, b) => (isNumeric ? a.key - b.key : a.key.localeCompare(b.key, undefined, { numeric: true })));
  if (!isAscending) rows.reverse();
  body.append(...rows.map(({ row }) => row));
  headers.forEach((other) => (other.ariaSort = null));
  header.ariaSort = isAscending ? "ascending" : "descending";
}

addEventListener("keydown", (event) => {
  if (!event.target.matches(AUTO_SUBMIT_SELECT)) return;
  if (event.key !== "Enter") {
    clearTimeout(keyWindowTimer);
    keyWindowTimer = setTimeout(() => (keyWindowTimer = null), KEY_CHANGE_WINDOW_MS);
  } else if (pendingSelect) {
    event.preventDefault();
    submitFilters(pendingSelect, pendingSelect.name);
  }
});

addEventListener("change", ({ target }) => {
  if (!target.matches(AUTO_SUBMIT_SELECT)) return;
  if (keyWindowTimer !== null) pendingSelect = target;
  else submitFilters(target, target.name);
});

addEventListener("focusout", ({ target, relatedTarget }) => {
  if (target === pendingSelect) submitFilters(target, relatedTarget?.name);
});

addEventListener("DOMContentLoaded", () => {
  const { filterFocus } = sessionStorage;
  delete sessionStorage.filterFocus;
  if (filterFocus) document.querySelector("form[data-auto-submit]")?.elements[filterFocus]?.focus();
  for (const header of document.querySelectorAll("table[data-sortable] thead th")) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortTable(header));
    header.append(button);
  }
});

// The back/forward cache restores the values that left the page, which are not the ones that it was filtered by.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.querySelectorAll("form[data-auto-submit]").forEach((form) => form.reset());
});
