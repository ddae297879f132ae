// One photo, large, with what the catalog knows of it.

import { addressOf, changed, go } from "./address.js";
import { get, post, thumbnailOf } from "./api.js";
import { Completion, oneTag } from "./completion.js";
import { showDetails } from "./details.js";
import { byId, element, fill, isTyping } from "./dom.js";
import { fileName } from "./format.js";
import { focusTile, hasMore, loadMore, tiles } from "./grid.js";

const dialog = byId("viewer");
const tagInput = byId("photo-add").querySelector("input");
new Completion(tagInput, oneTag);

let photoId = null;
let index = -1; // its place in the grid, if it is there

export async function showViewer(id) {
  if (!id) return hide();
  photoId = id;
  const opened = history.state?.tile;
  index = tiles[opened]?.photo.id === id ? opened : tiles.findIndex((tile) => tile.photo.id === id);
  byId("alike").href = addressOf({ like: id });
  byId("original").href = `/api/photos/${encodeURIComponent(id)}/original`;
  byId("previous").hidden = index <= 0;
  byId("next").hidden = index < 0 || (index === tiles.length - 1 && !hasMore());
  fill(byId("photo-error"));
  showPicture(false);
  if (index >= 0) showDetails(tiles[index].photo, [], removeTag);
  if (!dialog.open) dialog.showModal();
  if (dialog.querySelector("aside a:focus, [hidden]:focus") || !dialog.contains(document.activeElement))
    byId("stage").focus();
  await refreshDetails().catch((error) => {
    if (id === photoId) hide();
    throw error;
  });
}

function hide() {
  if (!photoId) return;
  photoId = null;
  dialog.close();
  focusTile(index);
}

async function refreshDetails() {
  const id = photoId;
  const locations = await get(`photos/${encodeURIComponent(id)}`);
  if (id !== photoId) return;
  const chosen = locations.find((location) => location.uri === tiles[index]?.photo.uri) ?? locations[0];
  showDetails(
    chosen,
    locations.filter((location) => location !== chosen),
    removeTag,
  );
}

// The grid's thumbnail stands in until the large picture has arrived.
function showPicture(withRegions) {
  const src = withRegions
    ? `/api/photos/${encodeURIComponent(photoId)}/regions`
    : thumbnailOf(photoId, "large");
  const standIn = element("img", { src: thumbnailOf(photoId), alt: "" });
  const onload = () => {
    standIn.remove();
    if (picture.isConnected) note(null);
  };
  const onerror = async () => {
    const { detail } = await fetch(src).then((response) => response.json());
    if (picture.isConnected) note(detail);
    picture.remove();
  };
  const picture = element("img", {
    src,
    alt: index >= 0 ? fileName(tiles[index].photo) : "The photo",
    onload,
    onerror,
  });
  fill(byId("picture"), standIn, picture);
  byId("regions").ariaPressed = `${withRegions}`;
  note(withRegions ? "Finding regions…" : null);
}

function note(text) {
  fill(byId("picture-note"), text).hidden = !text;
}

async function step(distance) {
  if (index < 0) return;
  if (index + distance >= tiles.length) await loadMore();
  const tile = index + distance;
  if (!tiles[tile] || !photoId) return;
  go(changed({ photo: tiles[tile].photo.id }), { replace: true, state: history.state && { tile } });
  const upcoming = tiles[tile + distance];
  if (upcoming) new Image().src = thumbnailOf(upcoming.photo.id, "large");
}

// A photo that was opened from the grid is closed by going back, so that Back never reopens it.
function leave() {
  if (history.state) history.back();
  else go(changed({}), { replace: true });
}

async function correct(change) {
  try {
    await post("corrections", { photos: [photoId], ...change });
    fill(byId("photo-error"));
    tagInput.value = "";
    await refreshDetails();
    dispatchEvent(new Event("corrected"));
  } catch (error) {
    fill(byId("photo-error"), error.message);
  }
}

function removeTag(tag) {
  byId("stage").focus();
  correct({ remove: [tag] });
}

const toggleRegions = () => showPicture(byId("regions").ariaPressed !== "true");
const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  m: () => byId("alike").click(),
  r: toggleRegions,
  t: () => tagInput.focus(),
};

byId("previous").addEventListener("click", KEYS.arrowleft);
byId("next").addEventListener("click", KEYS.arrowright);
byId("regions").addEventListener("click", toggleRegions);
byId("photo-add").addEventListener("submit", (event) => {
  event.preventDefault();
  correct({ add: [tagInput.value.trim()] });
});
dialog.addEventListener("close", () => photoId && !dialog.open && leave());
dialog.addEventListener("keydown", (event) => {
  const action = !isTyping(event) && KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
