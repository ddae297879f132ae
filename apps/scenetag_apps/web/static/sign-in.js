// Trades the token for a cookie that scripts cannot read, then shows the page that was asked for.

import { post } from "./api.js";
import { byId, fill } from "./dom.js";

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = byId("token")
    .value.trim()
    .replace(/[^!-~]/g, "?"); // a header carries nothing else
  try {
    await post("session", null, { Authorization: `Bearer ${token}` });
    location.reload();
  } catch (error) {
    fill(byId("error"), error.status === 401 ? "That is not the token." : error.message);
  }
});
