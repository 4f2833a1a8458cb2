// This script only adds conveniences. Every page must also work without it.
const REFRESH_MS = 5000;

function keepRefreshing(button) {
  const results = document.getElementById("results");
  const state = document.getElementById("refresh-state");
  let isPaused = sessionStorage.getItem("observatory-paused") === "true";
  let latest = null;
  const show = () => {
    button.textContent = isPaused ? "Resume" : "Pause";
    state.textContent = isPaused ? "Paused" : "Refreshing every 5 s";
  };
  const isBeingRead = () => results.contains(document.activeElement) || !getSelection().isCollapsed;
  const refresh = async () => {
    if (!isPaused && !document.hidden && !isBeingRead()) {
      try {
        const options = { headers: { "X-Results-Only": "1" }, redirect: "error", cache: "no-store" };
        const response = await fetch(location.href, options);
        if (!response.ok) throw new Error(response.statusText);
        const html = await response.text();
        if (!isPaused && html !== latest) results.innerHTML = latest = html;
        if (state.textContent.startsWith("Cannot")) show();
      } catch {
        state.textContent = "Cannot refresh; trying again";
      }
    }
    setTimeout(refresh, REFRESH_MS);
  };
  button.addEventListener("click", () => {
    isPaused = !isPaused;
    sessionStorage.setItem("observatory-paused", isPaused);
    show();
  });
  button.hidden = false;
  show();
  setTimeout(refresh, REFRESH_MS);
}

// An entry's output can be large, so the turn page fetches an entry only when it is opened.
function inlineWhenOpened(link) {
  const load = async () => {
    const response = await fetch(link.href);
    const content = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("inline");
    if (content) link.replaceWith(...content.childNodes);
  };
  link.parentElement.addEventListener("toggle", () => load().catch(() => {}), { once: true });
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const folded = target?.closest("details:not([open])");
  if (folded) {
    folded.open = true;
    target.scrollIntoView();
  }
}

function offerCopy(snippet) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(snippet.textContent);
    button.textContent = "Copied";
  });
  snippet.after(button);
}

// Leaving out empty fields keeps the address short enough to share.
function dropEmptyFields({ formData }) {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}

document.querySelectorAll("#refresh").forEach(keepRefreshing);
document.querySelectorAll("a[data-inline]").forEach(inlineWhenOpened);
document.querySelectorAll("form[data-tidy]").forEach((form) => form.addEventListener("formdata", dropEmptyFields));
if (navigator.clipboard) document.querySelectorAll("[data-copy]").forEach(offerCopy);
addEventListener("hashchange", openTarget);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
});
openTarget();
