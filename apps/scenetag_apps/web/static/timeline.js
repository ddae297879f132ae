// A bar for each month. A click narrows the search to that month or year, or widens it again.

import { changed, searchLink } from "./address.js";
import { get } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { counted, month } from "./format.js";
import { rewritten, termsOf } from "./terms.js";

const box = byId("timeline");
const isPeriod = (term) => /^date:\d{4}(-\d\d)?$/i.test(term);

// While a period is chosen, the other periods stay in view.
export async function showTimeline(search, overview, unique, signal) {
  const chosen = termsOf(search.filter).find(isPeriod)?.slice("date:".length);
  if (!chosen && (search.text || search.like)) return fill(box); // a ranking has no counts
  const filter = rewritten({ filter: search.filter }, isPeriod);
  const { months } = chosen ? await get("overview", { filter, unique }, signal) : overview;
  const tallest = Math.max(...Object.values(months));

  const link = (period, attributes, label) => {
    const q = rewritten(search, isPeriod, period === chosen ? null : `date:${period}`);
    return searchLink(
      changed({ q }),
      { ...attributes, "aria-current": period.startsWith(chosen) && "true" },
      label,
    );
  };
  const bar = (period) => {
    if (!months[period]) return element("span");
    const title = `${month(period)}: ${counted(months[period], "photo")}`;
    return link(period, { title, "aria-label": title, tabindex: -1, "--share": months[period] / tallest });
  };
  const column = (year) => {
    const bars = Array.from({ length: 12 }, (_, index) => bar(`${year}-${`${index + 1}`.padStart(2, "0")}`));
    return element(
      "div",
      { class: "year" },
      element("div", { class: "months" }, bars),
      link(year, { class: "label" }, year),
    );
  };

  const years = [...new Set(Object.keys(months).map((period) => period.slice(0, 4)))].sort();
  fill(box, years.map(column));
}

box.addEventListener("keydown", (event) => {
  const links = [...box.querySelectorAll("a")];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) links[links.indexOf(event.target) + step]?.focus();
});
