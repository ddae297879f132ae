// The thumbnails of one search, fetched a page at a time as the reader nears the end.

import { changed, go } from "./address.js";
import { get, thumbnailOf } from "./api.js";
import { byId, element, fill, isPlainClick, isTyping } from "./dom.js";
import { dateOf, fileName, month } from "./format.js";

const box = byId("grid");
const nearingEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && loadMore(), {
  rootMargin: "1200px",
});

export const tiles = []; // { photo, link, check }, in the order shown
let paging = null; // { parameters, signal, after, loading }
let section = null; // { heading, rows }

export async function showPhotos(parameters, signal) {
  paging = null;
  box.ariaBusy = "true";
  const page = await get("photos", parameters, signal);
  clearPhotos();
  paging = { parameters, signal };
  append(page);
}

export function clearPhotos() {
  paging = section = null;
  tiles.length = 0;
  fill(box).ariaBusy = "false";
}

export const hasMore = () => Boolean(paging?.after);

export async function loadMore() {
  const current = paging;
  if (!hasMore()) return;
  current.loading ??= get("photos", { ...current.parameters, after: current.after }, current.signal)
    .then((page) => current === paging && append(page))
    .finally(() => (current.loading = null));
  await current.loading;
}

function append(page) {
  const { text, like, sort } = paging.parameters;
  const byDate = !text && !like && [undefined, "newest", "oldest"].includes(sort);
  for (const photo of page.photos) {
    const date = dateOf(photo);
    rowsUnder(byDate && (date ? month(date) : "No date")).append(makeTile(photo));
  }
  paging.after = page.after;
  nearingEnd.disconnect(); // observing anew reports again if the end is still in reach
  nearingEnd.observe(byId("grid-end"));
  dispatchEvent(new Event("tiles"));
}

function rowsUnder(heading) {
  if (!section || section.heading !== heading) {
    section = { heading, rows: element("div", { class: "tiles" }) };
    box.append(element("section", {}, heading && element("h2", {}, heading), section.rows));
  }
  return section.rows;
}

function makeTile(photo) {
  const name = fileName(photo);
  const unavailable = () => fill(link, element("span", { class: "unavailable" }, name));
  const image = element("img", {
    loading: "lazy",
    decoding: "async",
    src: thumbnailOf(photo.id),
    alt: name,
    onerror: unavailable,
  });
  const link = element("a", { href: changed({ photo: photo.id }), tabindex: tiles.length ? -1 : 0 }, image);
  const check = element("input", { type: "checkbox", tabindex: -1, "aria-label": `Select ${name}` });
  const shape = Math.min(Math.max(photo.width / photo.height, 0.55), 2.4);
  const index = tiles.push({ photo, link, check }) - 1;
  return element("div", { class: "tile", "--shape": shape, "data-index": index }, link, check);
}

export const indexOf = (target) => Number(target.closest(".tile")?.dataset.index ?? -1);

// The grid is one stop for the Tab key; the arrows move inside it.
export function focusTile(index) {
  if (!tiles[index]) return;
  for (const link of box.querySelectorAll('[tabindex="0"]')) link.tabIndex = -1;
  tiles[index].link.tabIndex = 0;
  tiles[index].link.focus({ preventScroll: true });
  tiles[index].link.scrollIntoView({ block: "nearest" });
}

// The closest tile in the row above (step -1) or below (step 1).
function inNextRow(index, step) {
  const place = (at) => tiles[at].link.getBoundingClientRect();
  const distance = (at) =>
    Math.abs(place(at).left + place(at).right - place(index).left - place(index).right);
  let best = index;
  while (tiles[best] && place(best).top === place(index).top) best += step;
  while (
    tiles[best + step] &&
    place(best + step).top === place(best).top &&
    distance(best + step) < distance(best)
  )
    best += step;
  return best;
}

byId("results").addEventListener("keydown", (event) => {
  const index = indexOf(event.target);
  const inGrid = index >= 0 || event.target === event.currentTarget;
  if (!inGrid || isTyping(event) || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const step = ["ArrowLeft", "ArrowUp"].includes(event.key) ? -1 : 1;
  if (index < 0) focusTile(0);
  else focusTile(["ArrowUp", "ArrowDown"].includes(event.key) ? inNextRow(index, step) : index + step);
});

box.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || !isPlainClick(event) || event.defaultPrevented) return;
  event.preventDefault();
  go(link.href, { state: { tile: indexOf(link) } });
});
