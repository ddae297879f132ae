// Values as a person reads them.

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const spaced = (name) => name.replaceAll("_", " ");
export const fileName = (photo) => photo.uri.split(/[/\\]/).pop();
export const dateOf = (photo) => photo.taken_at ?? photo.posted_at;

const months = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeStyle: "short", timeZone: "UTC" });

// Both show the clock time as it was recorded, whatever the reader's time zone.
export const month = (iso) => months.format(new Date(`${iso.slice(0, 7)}-01T00:00Z`));
export const moment = (iso) =>
  moments.format(new Date(`${iso.slice(0, 16)}Z`)) + (iso.endsWith("Z") ? " UTC" : "");
