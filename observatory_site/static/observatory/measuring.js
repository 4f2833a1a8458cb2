// This script shows the progress of a running measurement, and reloads the page when it ends.
(() => {
  const POLL_MS = 1000;
  const progress = document.getElementById("measuring-progress");
  let latest = null;

  // Reloading the page would lose a note that the operator is still writing.
  const hasUnsavedText = () =>
    [...document.querySelectorAll("textarea, input[name=note]")].some((field) => field.value !== field.defaultValue);

  function finish() {
    if (!hasUnsavedText()) return location.reload();
    progress.textContent = "Measuring has ended. Save your note, or reload, to see the outcome.";
    progress.parentElement.querySelector("form")?.remove();
  }

  async function poll() {
    try {
      const response = await fetch(progress.dataset.url, { redirect: "error", cache: "no-store" });
      if (response.status === 404) return finish();
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (!html) return finish();
      if (html !== latest) progress.innerHTML = latest = html;
    } catch {
      progress.textContent = latest = "Cannot reach the server; trying again. Measuring goes on when it is back.";
    }
    setTimeout(poll, POLL_MS);
  }

  setTimeout(poll, POLL_MS);
})();
