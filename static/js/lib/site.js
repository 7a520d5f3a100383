// What any page can ask for with an attribute: data-confirm, data-copy and data-job.
import { get } from "./api.js";
import "./sound.js";
import "./typed.js";

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  const source = document.getElementById(target.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return; // Over plain HTTP the text is left selected instead.
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
});

async function follow(element) {
  const job = await get(element.dataset.job).catch(() => null);
  if (job?.finished_at || job?.error) return location.reload();
  if (job?.progress) element.querySelector("progress").value = job.progress;
  setTimeout(follow, 1000, element);
}

document.querySelectorAll("[data-job]").forEach(follow);
