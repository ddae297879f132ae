// Live progress: a light in the top bar, and a dialog with the counts, jobs and failures.

import { get } from "./api.js";
import { byId, element, fill, muted } from "./dom.js";
import { number } from "./format.js";

const STATES = ["done", "pending", "failed", "skipped"];
const BUSY_PAUSE = 1500; // milliseconds between two looks
const IDLE_PAUSE = 5000;

const button = byId("progress-button");
const dialog = byId("progress");
let latest = null;
let failuresListed = null;

const isInterrupted = (job) => job.state === "interrupted";

export async function watchProgress() {
  if (!document.hidden) await look().catch(() => showLight("trouble", "No connection"));
  setTimeout(watchProgress, latest?.pending ? BUSY_PAUSE : IDLE_PAUSE);
}

async function look() {
  const status = await get("status");
  if (latest && status.done !== latest.done) dispatchEvent(new Event("tagged"));
  latest = status;
  if (status.jobs.some((job) => job.paused_reason)) showLight("trouble", "Paused");
  else if (status.pending && status.jobs.every(isInterrupted)) showLight("trouble", "Interrupted");
  else if (status.pending) showLight("working", `${number(status.pending)} to tag`);
  else if (status.failed) showLight("trouble", `${number(status.failed)} failed`);
  else showLight("idle", "Up to date");
  if (dialog.open) await showDialog(status);
}

function showLight(state, text) {
  fill(button, element("span", {}, text)).dataset.state = state;
}

async function showDialog(status) {
  const all = STATES.reduce((sum, state) => sum + status[state], 0);
  const row = (heading, remark) => element("li", {}, heading, muted(remark));
  byId("progress-bar").value = all ? 1 - status.pending / all : 0;
  fill(
    byId("progress-counts"),
    STATES.map((state) => [element("dt", {}, state), element("dd", {}, number(status[state]))]),
  );
  fill(
    byId("progress-jobs"),
    status.jobs.map((job) =>
      row(
        `Job ${job.id}: ${job.sources.join(", ")}`,
        isInterrupted(job)
          ? "Interrupted. Run its command again to resume it."
          : (job.paused_reason ?? job.state),
      ),
    ),
  );
  byId("failures").hidden = !status.failed;
  if (status.failed === failuresListed) return;
  fill(
    byId("failure-list"),
    (await get("failures")).map((failure) => row(failure.uri, failure.reason)),
  );
  failuresListed = status.failed;
}

button.addEventListener("click", () => {
  dialog.showModal();
  look();
});
