// The facets beside the grid. A click adds a tag to the search, or takes it out again.

import { changed, searchLink } from "./address.js";
import { byId, element, fill, muted } from "./dom.js";
import { number, spaced } from "./format.js";
import { quoted, rewritten, termsOf } from "./terms.js";

const SHOWN_AT_FIRST = 6;
const ORDER = ["setting", "scene", "subject", "album", "landmark", "group", "condition", "kind"]; // the user's own come first
const expanded = new Set();

export function showFacets(search, overview) {
  const focused = document.activeElement.dataset.term;
  const rows = new Map();
  for (const [facet, counts] of Object.entries(overview.facets)) {
    const heading = counts.length === 1 && counts[0].name === facet ? "taught" : facet; // each is a facet of its own
    rows.set(heading, [
      ...(rows.get(heading) ?? []),
      ...counts.map((count) => row(search, facet, count, overview.estimated)),
    ]);
  }
  const headings = [...rows.keys()].sort((a, b) => ORDER.indexOf(a) - ORDER.indexOf(b));
  fill(
    byId("facets"),
    headings.map((heading) => facetSection(heading, rows.get(heading))),
  );
  if (focused)
    byId("facets")
      .querySelector(`[data-term="${CSS.escape(focused)}"]`)
      ?.focus();
}

function facetSection(facet, rows) {
  const folded = expanded.has(facet)
    ? []
    : rows.slice(SHOWN_AT_FIRST).filter((item) => !item.firstChild.ariaCurrent);
  for (const item of folded) item.hidden = true;
  const unfold = (event) => {
    expanded.add(facet);
    for (const item of folded) item.hidden = false;
    folded[0].firstChild.focus();
    event.currentTarget.remove();
  };
  const more =
    folded.length > 0 && element("button", { class: "quiet", onclick: unfold }, `${folded.length} more`);
  return element("section", {}, element("h3", {}, spaced(facet)), element("ul", {}, rows), more);
}

function row(search, facet, { name, count }, estimated) {
  const term = `${facet}:${quoted(name)}`;
  const isThis = (typed) => [term.toLowerCase(), facet !== "album" && name].includes(typed.toLowerCase());
  const active = termsOf(search.filter).some(isThis);
  const address = changed({ q: rewritten(search, isThis, active ? null : term) });
  const label = element("span", {}, facet === "album" ? name : spaced(name));
  const attributes = { "aria-current": active && "true", "data-term": term };
  return element(
    "li",
    {},
    searchLink(address, attributes, label, " ", muted((estimated ? "~" : "") + number(count))),
  );
}

// On a narrow screen the facets are a drawer, which any other click closes.
const toggle = byId("facets-toggle");
document.addEventListener("click", (event) => {
  if (toggle.contains(event.target)) toggle.ariaExpanded = `${toggle.ariaExpanded !== "true"}`;
  else if (!event.target.closest("button")) toggle.ariaExpanded = "false";
});
