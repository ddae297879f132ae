// Choosing photos, to correct them or to teach a tag. A selection lasts from one search to the next.

import { addressOf, go } from "./address.js";
import { post } from "./api.js";
import { Completion, oneTag } from "./completion.js";
import { byId, fill, isTyping, toast } from "./dom.js";
import { counted } from "./format.js";
import { indexOf, tiles } from "./grid.js";
import { isRanked, shown } from "./results.js";

const picked = new Set(); // photo ids
let everyMatch = null; // the search whose matches are all selected, if any
let anchor = 0; // where a range starts

const subject = () => (everyMatch ? { filter: everyMatch.filter } : { photos: [...picked] });
const size = () =>
  everyMatch
    ? `${everyMatch.estimated ? "about " : ""}${counted(everyMatch.total, "photo")}`
    : counted(picked.size, "photo");

async function correct(change, report) {
  const { photos } = await post("corrections", { ...subject(), ...change });
  toast(`${report} ${counted(photos, "photo")}.`);
}

async function teach(name) {
  const lesson = await post("lessons", { name, examples: [...picked] });
  toast(
    `Found ${name} in ${counted(lesson.matches, "photo")}. Remove it where it is wrong, then teach it again.`,
  );
  go(addressOf({ q: lesson.tag, sort: "score" }));
}

const ACTIONS = {
  add: {
    title: "Add tag",
    hint: "Your corrections outrank every model.",
    run: (tag) => correct({ add: [tag] }, `Added ${tag} to`),
  },
  remove: {
    title: "Remove tag",
    hint: "It stays off when they are tagged again.",
    run: (tag) => correct({ remove: [tag] }, `Removed ${tag} from`),
  },
  teach: {
    title: "Teach a tag",
    hint: "Name what they have in common, and it is looked for in the whole catalog.",
    run: teach,
  },
};

function render() {
  if (everyMatch !== shown) everyMatch = null;
  const any = Boolean(everyMatch || picked.size);
  for (const { photo, check } of tiles) check.checked = Boolean(everyMatch) || picked.has(photo.id);
  byId("grid").classList.toggle("selecting", any);
  byId("selection").hidden = !any;
  byId("selection-all").hidden = Boolean(everyMatch) || !shown?.filter || isRanked(shown);
  document.querySelector("[data-action=teach]").hidden = Boolean(everyMatch);
  fill(byId("selection-count"), size());
}

function clear() {
  picked.clear();
  everyMatch = null;
  render();
}

function toggle(index, asRange) {
  if (everyMatch) for (const { photo } of tiles) picked.add(photo.id);
  everyMatch = null;
  const wanted = !picked.has(tiles[index].photo.id);
  const start = asRange ? anchor : index;
  for (const { photo } of tiles.slice(Math.min(start, index), Math.max(start, index) + 1))
    picked[wanted ? "add" : "delete"](photo.id);
  anchor = index;
  render();
}

const form = byId("naming").querySelector("form");
const nameInput = form.querySelector("input");
let action = null;
new Completion(nameInput, (before) => (action === ACTIONS.teach ? [] : oneTag(before)));

function ask(name) {
  action = ACTIONS[name];
  fill(byId("naming-title"), `${action.title}: ${size()}`);
  fill(byId("naming-hint"), action.hint);
  fill(byId("naming-submit"), action.title);
  fill(byId("naming-error"));
  form.reset();
  byId("naming").showModal();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = byId("naming-submit");
  if (button.disabled) return;
  fill(button, "Working…").disabled = true;
  try {
    await action.run(nameInput.value.trim());
    byId("naming").close();
    clear();
    dispatchEvent(new Event("corrected"));
  } catch (error) {
    fill(byId("naming-error"), error.message);
  }
  fill(button, action.title).disabled = false;
});

// Captured, so that the grid does not open a photo that the click was meant to select.
function onGridClick(event) {
  const index = indexOf(event.target);
  const onCheck = event.target.matches("input");
  const byMouse = event.detail > 0;
  if (index < 0 || !(onCheck || event.shiftKey || (byMouse && !byId("selection").hidden))) return;
  if (!onCheck) event.preventDefault();
  toggle(index, event.shiftKey);
}

byId("grid").addEventListener("click", onGridClick, { capture: true });
byId("selection-clear").addEventListener("click", clear);
byId("selection-all").addEventListener("click", () => {
  everyMatch = shown?.total ? shown : null;
  render();
});
for (const button of document.querySelectorAll("[data-action]"))
  button.addEventListener("click", () => ask(button.dataset.action));
addEventListener("tiles", render);

document.addEventListener("keydown", (event) => {
  if (isTyping(event) || event.target.closest("dialog")) return;
  const index = indexOf(event.target);
  if (event.key === " " && index >= 0) toggle(index, event.shiftKey);
  else if (event.key === "Escape") clear();
  else if (event.key.toLowerCase() === "t" && !byId("selection").hidden) ask("add");
  else return;
  event.preventDefault();
});
