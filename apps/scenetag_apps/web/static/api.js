// Calls to the JSON API. A failure throws an Error with a message for the user.

export function queryString(parameters) {
  const given = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return given.size ? `?${given}` : "";
}

export const get = (path, parameters = {}, signal = null) => call(path + queryString(parameters), { signal });

export const post = (path, body, headers = {}) =>
  call(path, {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...headers },
  });

export const thumbnailOf = (id, size) =>
  `/api/photos/${encodeURIComponent(id)}/thumbnail${queryString({ size })}`;

async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("The server does not answer. Is scenetag serve still running?");
  });
  if (response.ok) return response.json();
  const problem = await response
    .json()
    .catch(() => ({ detail: `The server failed (${response.status}). See its log.` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}
