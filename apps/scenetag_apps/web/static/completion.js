// Completes the word at the cursor from the catalog's tags.

import { get } from "./api.js";
import { element, fill, muted } from "./dom.js";

const MOST_OPTIONS = 8;
const FILTERS = {
  "date:": "taken or posted, such as 2023-06..2023-08",
  "taken:": "such as 2023",
  "posted:": "such as 2024..",
  "caption:": "words in the caption",
  "hashtag:": "in the caption",
  "album:": "an album's name",
  "near:": "latitude,longitude,5km",
  "under:": "a folder, archive or bucket",
  "has:gps": "with a place",
  "is:duplicate": "copies of a better photo",
  "is:missing": "gone from their source",
};

let tags = [];

export async function loadTags() {
  tags = await get("tags");
}

// 0 for the whole name, 1 for its start, 2 for the start of a later word.
function closeness(name, typed) {
  if (name.startsWith(typed)) return name === typed ? 0 : 1;
  return name.includes(`_${typed}`) ? 2 : Infinity;
}

function tagOptions(typed, qualified) {
  const [, facet, start] = typed.match(/^(?:([^:]*):)?(.*)$/);
  return tags
    .filter((tag) => !facet || tag.facet === facet)
    .map((tag) => ({
      text: facet || qualified(tag) ? `${tag.facet}:${tag.name}` : tag.name,
      hint: tag.facet,
      rank: Math.min(
        closeness(tag.name, start),
        ...tag.aliases.map((alias) => closeness(alias, start) + 1.5),
      ),
    }))
    .filter((option) => option.rank < Infinity)
    .sort((a, b) => a.rank - b.rank || a.text.length - b.text.length);
}

const isAmbiguous = (tag) => tags.some((other) => other.name === tag.name && other !== tag);

// For a field that holds one tag.
export function oneTag(before) {
  const typed = before.trim().toLowerCase().replaceAll(" ", "_");
  return typed ? tagOptions(typed, isAmbiguous).map((option) => ({ ...option, from: 0 })) : [];
}

// For the search box. "living ro" completes to living_room.
export function searchTerms(before) {
  const inQuotes = before.split('"').length % 2 === 0;
  const [lastWord] = before.match(/[^\s()"]*$/);
  if (inQuotes || !lastWord || /^(and|or|not)$/i.test(lastWord)) return [];
  const [lastTwo] = before.match(/[^\s()"]+ [^\s()"]+$/) ?? [];
  const optionsFor = (words) => {
    const typed = words.toLowerCase().replace(" ", "_");
    const prefixes = [...Object.entries(FILTERS), ...new Map(tags.map((tag) => [`${tag.facet}:`, "facet"]))];
    const starting = prefixes.filter(([text]) => text.startsWith(typed) && text !== typed);
    const options = [...starting.map(([text, hint]) => ({ text, hint })), ...tagOptions(typed, isAmbiguous)];
    return options.map((option) => ({
      ...option,
      from: before.length - words.length,
      ending: option.text.endsWith(":") ? "" : " ",
    }));
  };
  const joined = lastTwo && !/^(and|or|not) /i.test(lastTwo) ? optionsFor(lastTwo) : [];
  return joined.length ? joined : optionsFor(lastWord);
}

export class Completion {
  static #made = 0;
  #options = [];
  #active = -1;

  constructor(input, optionsFor) {
    this.input = input;
    this.optionsFor = optionsFor;
    this.list = element("ul", {
      id: `completions-${Completion.#made++}`,
      role: "listbox",
      "aria-label": "Completions",
    });
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps the focus
    Object.assign(input, {
      role: "combobox",
      ariaAutoComplete: "list",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: false,
    });
    input.setAttribute("aria-controls", this.list.id);
    input.after(this.list);
    input.addEventListener("input", () => this.#suggest());
    input.addEventListener("keydown", (event) => this.#onKey(event));
    input.addEventListener("blur", () => this.#show([]));
    input.form.addEventListener("submit", () => this.#show([]));
    this.#show([]);
  }

  #suggest() {
    this.#show(this.optionsFor(this.input.value.slice(0, this.input.selectionStart)).slice(0, MOST_OPTIONS));
  }

  #show(options, active = -1) {
    this.#options = options;
    this.#active = active;
    const row = (option, index) => {
      const attributes = {
        id: `${this.list.id}-${index}`,
        role: "option",
        "aria-selected": `${index === active}`,
      };
      return element(
        "li",
        { ...attributes, onclick: () => this.#accept(option) },
        element("span", {}, option.text),
        muted(option.hint),
      );
    };
    fill(this.list, options.map(row)).hidden = !options.length;
    this.input.ariaExpanded = `${options.length > 0}`;
    this.input.setAttribute("aria-activedescendant", this.list.children[active]?.id ?? "");
  }

  #onKey(event) {
    const count = this.#options.length;
    if (!count || event.isComposing) return;
    if (event.key === "ArrowDown") this.#show(this.#options, (this.#active + 1) % count);
    else if (event.key === "ArrowUp")
      this.#show(this.#options, this.#active > 0 ? this.#active - 1 : count - 1);
    else if (event.key === "Escape") this.#show([]);
    else if (event.key === "Enter" && this.#active >= 0) this.#accept(this.#options[this.#active]);
    else if (event.key === "Tab" && !event.shiftKey) this.#insert(this.#options[Math.max(this.#active, 0)]);
    else return;
    event.preventDefault();
  }

  #insert({ text, from, ending = "" }) {
    this.input.setRangeText(text + ending, from, this.input.selectionStart, "end");
    if (text.endsWith(":")) this.#suggest();
    else this.#show([]);
  }

  #accept(option) {
    this.#insert(option);
    if (!option.text.endsWith(":")) this.input.form.requestSubmit();
  }
}
