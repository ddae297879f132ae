// Ties the page together: the address decides what is shown, and the controls change the address.

import { changed, currentView, go } from "./address.js";
import { Completion, loadTags, searchTerms } from "./completion.js";
import { byId, isTyping, toast } from "./dom.js";
import { focusTile, tiles } from "./grid.js";
import { watchProgress } from "./progress.js";
import { showCounts, showResults } from "./results.js";
import "./selection.js";
import { showViewer } from "./viewer.js";

const searchBox = byId("q");
let searchShown = null; // its address

async function showView() {
  const { q = "", sort = "", unique, photo } = currentView();
  document.title = q ? `${q} – scenetag` : "scenetag";
  byId("help").close();
  if (changed({}) !== searchShown) {
    searchShown = changed({});
    searchBox.value = q;
    byId("sort").value = sort;
    byId("unique").checked = Boolean(unique);
    if (!photo) showViewer(null);
    await showResults();
    if (document.activeElement === document.body) byId("results").focus({ preventScroll: true });
  }
  await showViewer(currentView().photo);
}

new Completion(searchBox, searchTerms);
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  searchShown = null; // asking again fetches again
  go(changed({ q: searchBox.value.trim(), like: null }));
  byId("results").focus({ preventScroll: true });
});
byId("sort").addEventListener("change", (event) => go(changed({ sort: event.target.value })));
byId("unique").addEventListener("change", (event) => go(changed({ unique: event.target.checked })));
byId("refresh").addEventListener("click", () => Promise.all([showResults(), loadTags()]));
byId("help-button").addEventListener("click", () => byId("help").showModal());
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  focusTile(0);
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector("[data-closes]").addEventListener("click", () => dialog.close());
}

document.addEventListener("keydown", (event) => {
  if (isTyping(event) || event.target.closest("dialog")) return;
  if (event.key === "/") searchBox.select();
  else if (event.key === "?") byId("help").showModal();
  else return;
  event.preventDefault();
});

addEventListener("view", showView);
addEventListener("corrected", () => Promise.all([showCounts(), loadTags()]));
addEventListener("tagged", () =>
  tiles.length ? (byId("refresh").hidden = false) : Promise.all([showResults(), loadTags()]),
);
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault();
  else toast(event.reason.message);
});

showView();
loadTags();
watchProgress();
