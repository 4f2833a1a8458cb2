// The pages and the admin share this script, which guards against double clicks and outdated pages.
(() => {
  const DOUBLE_CLICK_MS = 700;
  let lastSent = null;

  // The server handles a form only once anyway. Not sending it twice keeps the first answer, with its message.
  addEventListener("submit", (event) => {
    const { target: form, submitter, timeStamp } = event;
    if (form.getAttribute("method") !== "post") return;
    const isRepeat = lastSent?.submitter === submitter && timeStamp - lastSent.timeStamp < DOUBLE_CLICK_MS;
    if (isRepeat) event.preventDefault();
    else lastSent = { submitter, timeStamp };
  });

  // Some browsers keep a page for the Back button despite no-store. It may show what has been erased since.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    document.body.replaceChildren();
    location.reload();
  });
})();
