// Runs the search in the address bar, and shows its summary, facets, timeline and photos.

import { changed, currentView, searchLink } from "./address.js";
import { get, thumbnailOf } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { showFacets } from "./facets.js";
import { counted } from "./format.js";
import { clearPhotos, showPhotos, tiles } from "./grid.js";
import { showTimeline } from "./timeline.js";

let running = new AbortController();

// What is on show: { filter, text, like, unique, sort } and, once counted, { total, estimated }.
export let shown = null;

export async function showResults() {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  const { q, like, unique, sort } = currentView();
  shown = null;
  byId("refresh").hidden = true;
  try {
    const { filter, text, suggestions } = q
      ? await get("reading", { q }, signal)
      : { filter: "", text: "", suggestions: [] };
    const search = { filter, text, like, unique, sort: text || like ? null : sort };
    shown = { ...search };
    showHeading(search, suggestions);
    await Promise.all([showPhotos(search, signal).then(showEmptiness), showCounts()]);
  } catch (error) {
    if (!signal.aborted) showFailure(error);
  }
}

// The counts alone, so that a correction does not lose the reader's place in the grid.
export async function showCounts() {
  if (!shown) return;
  const [search, { signal }] = [shown, running];
  const overview = await get("overview", { filter: search.filter, unique: search.unique }, signal);
  Object.assign(search, { total: overview.total, estimated: overview.estimated });
  if (!isRanked(search))
    fill(byId("total"), overview.estimated && "About ", counted(overview.total, "photo"));
  showFacets(search, overview);
  await showTimeline(search, overview, search.unique, signal);
}

export const isRanked = (search) => Boolean(search.text || search.like);

function showHeading(search, suggestions) {
  const { text, like, filter } = search;
  const piece = (...parts) => element("span", {}, ...parts);
  const suggested = suggestions.map((q, index) => [index ? ", " : " ", searchLink(changed({ q }), {}, q)]);
  byId("sort").hidden = isRanked(search);
  byId("sort").querySelector("[value=score]").disabled = !filter;
  fill(byId("total"), like ? "More like this" : text ? "Best matches" : "Searching…");
  fill(
    byId("reading"),
    like
      ? [
          element("img", { src: thumbnailOf(like), alt: "The photo to match" }),
          searchLink(changed({ like: null }), {}, "Clear"),
        ]
      : null,
    text ? piece(`for “${text}”`) : null,
    isRanked(search) && filter ? piece("within ", element("code", {}, filter)) : null,
    suggested.length > 0 && piece("Did you mean", suggested, "?"),
  );
}

function showEmptiness() {
  scrollTo(0, 0);
  if (tiles.length) byId("notice").hidden = true;
  else if (shown?.filter)
    showNotice("No photo matches", "Take a term away, or describe the picture in your own words.");
  else
    showNotice(
      "No photos yet",
      "Add some with ",
      element("code", {}, 'scenetag tag "FOLDER"'),
      ". They appear here as they are tagged.",
    );
}

function showFailure(error) {
  running.abort();
  shown = null;
  clearPhotos();
  for (const id of ["total", "reading", "facets", "timeline"]) fill(byId(id));
  const [reason, ...pointer] = error.message.split("\n");
  showNotice("That search could not run", reason);
  if (pointer.length) byId("notice").append(element("pre", {}, pointer.join("\n")));
}

function showNotice(heading, ...advice) {
  fill(byId("notice"), element("h2", {}, heading), element("p", {}, advice)).hidden = false;
}
