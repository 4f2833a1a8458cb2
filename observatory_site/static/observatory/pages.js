// This script only adds conveniences. Every page must also work without it.

// An entry's output can be large, so the turn page fetches an entry only when it is opened.
function inlineWhenOpened(link) {
  const load = async () => {
    const response = await fetch(link.href);
    const content = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("inline");
    // If the login has expired or the entry is gone, the link stays, and leads to the page that says so.
    if (content) link.replaceWith(...content.childNodes);
  };
  link.parentElement.addEventListener("toggle", () => load().catch(() => {}), { once: true });
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let folded; (folded = target?.closest("details:not([open])")); target.scrollIntoView()) folded.open = true;
}

function offerCopy(snippet) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(snippet.textContent);
    button.textContent = "Copied";
  });
  snippet.after(button);
}

// If the text cannot be copied, the link is followed, and shows it or says what is wrong.
async function copyTarget(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.currentTarget;
  event.preventDefault();
  const text = fetch(link.href, { redirect: "error" }).then(async (response) => {
    if (!response.ok) throw new Error(response.statusText);
    return new Blob([await response.text()], { type: "text/plain" });
  });
  try {
    // Safari lets a page write only during the click, so the clipboard is given the promise.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    link.textContent = "Copied for an assistant";
  } catch {
    location.assign(link.href);
  }
}

// Leaving out empty fields keeps the address short enough to share.
function dropEmptyFields({ formData }) {
  for (const name of new Set(formData.keys())) {
    const filled = formData.getAll(name).filter((value) => value !== "");
    formData.delete(name);
    for (const value of filled) formData.append(name, value);
  }
  if (!formData.has("since") && !formData.has("until")) formData.delete("zone");
}

// Following a period's link would lose the filters that have been filled in and not yet sent.
function sendWithFilters(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const form = event.target.closest("form");
  event.preventDefault();
  form.elements.period_was.value = new URL(event.target.href).searchParams.get("period") ?? "";
  for (const name of ["since", "until", "since_was", "until_was"]) form.elements[name].value = "";
  form.requestSubmit();
}

document.querySelectorAll("form div.period > a").forEach((link) => link.addEventListener("click", sendWithFilters));
document.querySelectorAll("a[data-inline]").forEach(inlineWhenOpened);
document.querySelectorAll("form[data-tidy]").forEach((form) => form.addEventListener("formdata", dropEmptyFields));
if (navigator.clipboard) document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelectorAll("a[data-copy-target]").forEach((link) => link.addEventListener("click", copyTarget));
addEventListener("hashchange", openTarget);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
});
openTarget();
