// Keyboard shortcuts, the theme switch, and span details that load on demand. The server renders all pages.
"use strict";

const SPAN_ID_PREFIX = "span-";
const NAVIGATION_TARGET = "[data-nav-target]";
// A row within these distances of the waterfall's edges is hidden by the sticky header or the decision form.
const WATERFALL_TOP_MARGIN_PX = 30;
const WATERFALL_BOTTOM_MARGIN_PX = 120;
const WATERFALL_SCROLL_OFFSET_PX = 80;

const SINGLE_COLUMN_QUERY = "(max-width: 960px)";

const rootElement = document.documentElement;
if (localStorage.theme) rootElement.dataset.theme = localStorage.theme;

function queryAll(selector, container = document) {
  return [...container.querySelectorAll(selector)];
}

function toggleTheme() {
  const { theme } = rootElement.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = rootElement.dataset.theme = isDark ? "light" : "dark";
}

// Moves the focus by `offset` among the elements that match `selector`.
function moveFocus(selector, offset, { wrapAround = false } = {}) {
  const elements = queryAll(selector);
  const index = elements.indexOf(document.activeElement.closest(selector)) + offset;
  const element = elements[wrapAround ? index % elements.length : Math.max(0, Math.min(elements.length - 1, index))];
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.matches("a") ? "nearest" : "center" });
}

// Makes `element` the only selected element among those that match `groupSelector`.
function selectElement(element, groupSelector) {
  queryAll(`${groupSelector}.selected`).forEach((previous) => previous.classList.remove("selected"));
  element?.classList.add("selected");
}

// Selects a span's row and scrolls only the waterfall, so that the conversation does not move.
function revealSpan(spanId) {
  const row = document.getElementById(SPAN_ID_PREFIX + spanId);
  selectElement(row, ".span");
  if (!row) return;
  const waterfall = row.closest(".waterfall");
  const rowTop = row.getBoundingClientRect().top - waterfall.getBoundingClientRect().top;
  if (rowTop < WATERFALL_TOP_MARGIN_PX || rowTop > waterfall.clientHeight - WATERFALL_BOTTOM_MARGIN_PX) {
    waterfall.scrollTop += rowTop - WATERFALL_SCROLL_OFFSET_PX;
  }
}

async function toggleSpanDetail(row) {
  const wasExpanded = row.ariaExpanded === "true";
  queryAll(".span-detail").forEach((detail) => detail.remove());
  queryAll(".span[aria-expanded]").forEach((expandedRow) => (expandedRow.ariaExpanded = null));
  if (wasExpanded) return;
  row.ariaExpanded = "true";
  const detail = Object.assign(document.createElement("div"), { className: "span-detail", textContent: "Loading…" });
  row.after(detail);
  const spanId = row.id.slice(SPAN_ID_PREFIX.length);
  revealSpan(spanId);
  const step = document.querySelector(`.step[data-span="${spanId}"]`);
  selectElement(step, ".step");
  // In one column, the step and the span cannot both be in view.
  if (matchMedia(SINGLE_COLUMN_QUERY).matches) row.scrollIntoView({ block: "start" });
  else step?.scrollIntoView({ block: "center" });
  const response = await fetch(row.href).catch(() => null);
  const spanPage = new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
  detail.replaceChildren(spanPage.getElementById("span") ?? "The span could not be loaded.");
}

// Expands the span or step that the URL's fragment identifies.
function expandFragmentTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches(".span") && target.ariaExpanded !== "true") toggleSpanDetail(target);
  if (target?.matches(".step")) {
    queryAll("details", target).forEach((details) => (details.open = true));
    target.querySelector(NAVIGATION_TARGET)?.focus({ preventScroll: true });
  }
}

// Opens and focuses the span of the focused step or, if a span has the focus, returns to its step.
function switchBetweenStepAndSpan() {
  const { activeElement } = document;
  if (activeElement.closest(".waterfall")) {
    const target = document.querySelector(`.step.selected ${NAVIGATION_TARGET}`);
    target?.focus({ preventScroll: true });
    target?.scrollIntoView({ block: "center" });
    return;
  }
  const row = document.getElementById(SPAN_ID_PREFIX + activeElement.closest(".step")?.dataset.span);
  if (!row) return;
  const step = activeElement.closest(".step");
  if (row.ariaExpanded !== "true") toggleSpanDetail(row);
  selectElement(step, ".step");
  row.focus();
}

// Saves the decision if a fault has been chosen, and returns whether it did.
function submitChosenDecision() {
  const form = document.querySelector(".decision[data-unsaved]:has([name=fault]:checked)");
  form?.requestSubmit();
  return form !== null;
}

// Runs the shortcut for `key`, and returns whether there is one.
function runShortcut(key) {
  if (key === "j" || key === "k") {
    moveFocus(NAVIGATION_TARGET, key === "j" ? 1 : -1);
    return true;
  }
  if (key === "e") {
    moveFocus(`.step.failed ${NAVIGATION_TARGET}`, 1, { wrapAround: true });
    return true;
  }
  if (key === "o") {
    switchBetweenStepAndSpan();
    return true;
  }
  if (key === "Enter") {
    return document.activeElement.matches(`body, .step ${NAVIGATION_TARGET}, .span`) && submitChosenDecision();
  }
  const control = queryAll("[data-key]").find((element) => element.dataset.key === key);
  control?.focus();
  control?.click();
  return control !== undefined;
}

addEventListener("DOMContentLoaded", expandFragmentTarget);
addEventListener("hashchange", expandFragmentTarget);

addEventListener("focusin", ({ target }) => {
  const step = target.closest?.(".step[data-span]");
  if (!step) return;
  selectElement(step, ".step");
  revealSpan(step.dataset.span);
});

addEventListener("click", (event) => {
  const { target } = event;
  if (target.closest("[data-theme-switch]")) toggleTheme();
  const row = target.closest("a.span");
  if (row && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    toggleSpanDetail(row);
  }
  const chip = target.closest(".step .chip, .span-detail .chip");
  if (chip && !chip.closest("summary")) location.href = `/traces?${new URLSearchParams({ q: chip.title })}`;
});

// The verdict on a fixture describes the text that was checked, so an edit outdates it.
addEventListener("input", ({ target }) => {
  const notice = target.matches("textarea") && target.closest(".fixture-editor")?.querySelector(".notice[role]");
  if (!notice) return;
  Object.assign(notice, { className: "notice", role: "status", textContent: "Edited. It is checked when you download it." });
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    target.form?.requestSubmit();
  } else if (target.matches("textarea, select, input:not([type=radio])")) {
    if (key === "Escape") target.blur();
  } else if (!event.ctrlKey && !event.metaKey && !event.altKey && runShortcut(key)) {
    event.preventDefault();
  }
});
