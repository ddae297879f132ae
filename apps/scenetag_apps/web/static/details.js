// The panel beside an open photo. Whatever a filter can ask for is a link to that search.

import { addressOf, searchLink } from "./address.js";
import { byId, element, fill, muted } from "./dom.js";
import { fileName, moment, percent, spaced } from "./format.js";
import { quoted } from "./terms.js";

const link = (q, ...label) => searchLink(addressOf({ q }), {}, ...label);
const measure = (share) => [element("span", { class: "meter", "--share": share }), muted(percent(share))];

export function showDetails(photo, otherLocations, removeTag) {
  const dates = [
    photo.taken_at && `Taken ${moment(photo.taken_at)}`,
    photo.posted_at && `Posted ${moment(photo.posted_at)}`,
  ];
  const concepts = Object.entries(photo.concepts ?? {}).filter(([, share]) => share >= 0.01);
  fill(byId("photo-name"), fileName(photo));
  fill(
    byId("photo-date"),
    dates.filter(Boolean).map((date) => element("div", {}, date)),
  );
  fill(byId("photo-caption"), withHashtagLinks(photo.caption ?? ""));
  fill(
    byId("photo-tags"),
    photo.tags.toSorted((a, b) => b.score - a.score).map((tag) => tagRow(tag, removeTag)),
  );
  fill(byId("photo-concepts"), concepts.sort(([, a], [, b]) => b - a).map(conceptRow));
  byId("photo-regions").hidden = !concepts.length;
  fill(
    byId("photo-details"),
    facts(photo, otherLocations).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

function withHashtagLinks(caption) {
  const pieces = caption.split(/(#[\p{L}\p{M}\p{N}_]+)/u);
  return pieces.map((piece, index) => (index % 2 ? link(`hashtag:${quoted(piece.slice(1))}`, piece) : piece));
}

function tagRow({ facet, name, score, model }, removeTag) {
  const term = `${facet}:${name}`;
  const remove = element(
    "button",
    { class: "round", "aria-label": `Remove ${term}`, title: "Remove", onclick: () => removeTag(term) },
    "×",
  );
  const certainty =
    model === "correction" ? element("span", { class: "muted corrected" }, "corrected") : measure(score);
  return element(
    "li",
    {},
    link(term, spaced(name), facet !== name && element("small", {}, facet)),
    certainty,
    remove,
  );
}

function conceptRow([name, share]) {
  return element("li", {}, link(`${name}>${Math.floor(share * 75)}%`, name), measure(share));
}

function facts(photo, otherLocations) {
  const place = photo.latitude !== null && `${photo.latitude.toFixed(4)},${photo.longitude.toFixed(4)}`;
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return [
    ["Picture", `${photo.width} × ${photo.height}, ${photo.format}`],
    place && ["Place", link(`near:${place},1km`, place.replace(",", ", "))],
    ...(photo.albums ?? []).map((album) => ["Album", link(`album:${quoted(album)}`, album)]),
    ...Object.entries(photo.fields ?? {}).map(([name, value]) => [name, asText(value)]),
    ["Location", photo.uri],
    ...otherLocations.map((other) => ["Also at", other.uri]),
    ["Id", link(`id:${photo.id.slice(0, 16)}`, element("code", {}, photo.id.slice(0, 16)))],
  ].filter(Boolean);
}
