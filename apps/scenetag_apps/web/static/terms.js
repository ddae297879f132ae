// Adding a term to a search, or taking one out. A search is the server's reading of it: { filter, text }.

const TOKENS = /(?:"[^"]*"|(?<=:)'[^']*'|[^\s"()])+|[()]/g;

export const quoted = (value) =>
  /^[\p{L}\p{N}_]+$/u.test(value) ? value : `"${value.replaceAll('"', '""')}"`;

// The parts of a filter that must all hold.
export function termsOf(filter) {
  const terms = [];
  let depth = 0;
  let start = null;
  for (const { 0: token, index } of filter.matchAll(TOKENS)) {
    const word = token.toLowerCase();
    if (depth === 0 && word === "or") return [`(${filter})`];
    if (depth === 0 && word === "and") continue;
    start ??= index;
    depth += (token === "(") - (token === ")");
    if (depth > 0 || word === "not") continue;
    terms.push(filter.slice(start, index + token.length));
    start = null;
  }
  return terms;
}

// The text for the search box, with the terms that `drops` picks replaced by `added`.
export function rewritten(search, drops, added = null) {
  const kept = termsOf(search.filter).filter((term) => !drops(term));
  return [search.text && `"${search.text}"`, ...kept, added].filter(Boolean).join(" ");
}
