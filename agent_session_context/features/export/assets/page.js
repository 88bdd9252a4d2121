"use strict";

const FILTER_DELAY_MS = 120;
const FULL_REFERENCE = /message:(\d+)(?:\/part:(\d+))?$/;

const byId = (id) => document.getElementById(id);
const entries = [...document.querySelectorAll("main > .entry")];
const filter = byId("filter");
const kind = byId("kind");
const fold = byId("fold");
let searchable;
let pendingFilter;

// The text of an entry with a break between its elements, so that no match spans two of them.
function textOf(entry) {
  const walker = document.createTreeWalker(entry, NodeFilter.SHOW_TEXT);
  const pieces = [];
  while (walker.nextNode()) pieces.push(walker.currentNode.data);
  return pieces.join("\n").toLowerCase();
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) searchable ??= entries.map(textOf);
  let shown = 0;
  entries.forEach((entry, place) => {
    const fits = entry.matches(kind.value) && words.every((word) => searchable[place].includes(word));
    if (entry.hidden === fits) entry.hidden = !fits;
    shown += fits;
  });
  const isFiltered = words.length > 0 || kind.selectedIndex > 0;
  const counts = `${shown.toLocaleString("en")} of ${entries.length.toLocaleString("en")} shown`;
  byId("matches").value = isFiltered ? counts : "";
}

function clearFilter() {
  filter.value = "";
  kind.selectedIndex = 0;
  applyFilter();
}

function elementAt(hash) {
  const name = hash.slice(1).replace(/%3a/gi, ":").replace(/%2f/gi, "/");
  const full = FULL_REFERENCE.exec(name);
  return byId(full ? `${Number(full[1])}:${Number(full[2] ?? 1)}` : name);
}

function reveal(hash) {
  const target = elementAt(hash);
  const entry = target?.closest(".entry");
  if (!entry) return;
  if (entry.hidden) clearFilter();
  if (entry instanceof HTMLDetailsElement) entry.open = true;
  target.scrollIntoView();
}

function toggleFolds() {
  const open = fold.textContent === "Expand";
  for (const entry of entries) {
    if (entry instanceof HTMLDetailsElement && !(open && entry.hidden)) entry.open = open;
  }
  fold.textContent = open ? "Collapse" : "Expand";
}

function toggleTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

function handleKey(event) {
  if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    filter.focus();
  } else if (event.key === "Escape") {
    clearFilter();
  }
}

filter.addEventListener("input", () => {
  clearTimeout(pendingFilter);
  pendingFilter = setTimeout(applyFilter, FILTER_DELAY_MS);
});
kind.addEventListener("change", applyFilter);
fold.addEventListener("click", toggleFolds);
byId("theme").addEventListener("click", toggleTheme);
addEventListener("keydown", handleKey);
addEventListener("hashchange", () => reveal(location.hash));
// A link to the place that is already in the address fires no hashchange.
addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.getAttribute("href");
  if (hash === location.hash) reveal(hash);
});

byId("controls").hidden = false;
byId("outline").open = matchMedia("(min-width: 60rem)").matches;
reveal(location.hash);
