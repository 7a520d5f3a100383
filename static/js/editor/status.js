// Shows the state of saving, and asks which version to keep when there are two.

import { el } from "../lib/dom.js";
import { clock } from "../lib/time.js";
import { differences } from "./logic/differences.js";

const STATES = {
  saved: "Saved",
  saving: "Saving…",
  offline: "Offline",
  "signed-out": "Signed out",
  gone: "Not saved",
  refused: "Not saved",
  conflict: "Two versions",
};
const LISTED = 6;

function explanation({ autosave: { state, error }, kept, config }) {
  const safety = kept ? "Your edits are kept in this browser" : "This browser cannot keep a copy, so leave this tab open. Your edits are kept here";
  if (state === "offline") return [`${error.message} ${safety} and will be sent when it is back. You can go on working.`];
  if (state === "refused") return [`The server refused the last edit: ${error.message} ${safety}.`];
  if (state === "gone") return [`This annotation is no longer open to you. The song may have been removed, or you may have left the project. ${safety} and will be sent if it comes back.`];
  if (state !== "signed-out") return [];
  if (!config.urls.login) return [`Your session has ended. Open your study link again in a new tab. ${safety} and will then be sent.`];
  const link = el("a", { href: config.urls.login, target: "_blank", rel: "noopener" }, "Sign in again in a new tab");
  return [error.status === 403 ? "You may not change this annotation now: your role has changed, or someone else is signed in. " : "Your login has expired. ", link, `. ${safety} and will then be sent.`];
}

/** A few words on where the work stands, and their `data-state`. */
function summary({ autosave: { state, base }, standing, config }) {
  if (!config.editable) return ["Read only", state];
  if (state !== "saved") return [STATES[state], state];
  if (standing.state === "draft") return [base === 0 ? "Not started" : STATES.saved, state];
  return standing.state === "submitted" && base === standing.number ? ["Submitted", state] : ["Saved, not submitted", "revising"];
}

function showConflict(dialog, saving) {
  const changes = differences(saving.saved(saving.session.structure), saving.saved(saving.autosave.theirs.structure));
  const lines = changes.slice(0, LISTED).map(({ time, level, text }) => `${clock(time)}, ${level}: ${text}`);
  if (changes.length > LISTED) lines.push(`and ${changes.length - LISTED} more`);
  dialog.querySelector("ul").replaceChildren(...lines.map((line) => el("li", {}, line)));
  for (const text of dialog.querySelectorAll("[data-unmoved]")) text.hidden = text.dataset.unmoved !== String(Boolean(saving.unmovedTo));
  if (!dialog.open) dialog.showModal();
}

export function showStatus(root, saving) {
  const [pill, banner, dialog] = [".save-state", ".editor-banner", "#conflict"].map((selector) => root.querySelector(selector));
  let shown;
  const show = () => {
    const { autosave, kept } = saving;
    if (autosave.theirs) showConflict(dialog, saving);
    else dialog.close();
    const [text, state] = summary(saving);
    const all = [state, text, kept, autosave.error?.message].join();
    if (shown === all) return;
    shown = all;
    pill.textContent = text;
    pill.dataset.state = state;
    pill.title = state === "revising" ? "What you submitted before still counts. Submit again to make these changes count." : "";
    banner.replaceChildren(...explanation(saving));
  };
  for (const button of dialog.querySelectorAll("button")) button.addEventListener("click", () => saving.choose(button.value === "theirs"));
  // Escape decides nothing, so the question comes back.
  dialog.addEventListener("close", show);
  saving.addEventListener("change", show);
  show();
}
