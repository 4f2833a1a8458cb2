// While turns are being reviewed, a key presses the element whose `aria-keyshortcuts` names it.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, textarea, select")) return;
  const pressed = [...document.querySelectorAll("[aria-keyshortcuts]")]
    .find((element) => element.getAttribute("aria-keyshortcuts") === event.key.toLowerCase());
  pressed?.click();
  pressed?.closest("details")?.scrollIntoView({ block: "nearest" });
});

// Skipping would lose a note, because that is saved only with a rating. So the page stays, and says so.
{
  const note = document.querySelector("textarea[data-unsaved]");
  const warning = document.getElementById("unsaved-note");
  const skip = document.querySelector("[aria-keyshortcuts=n]");
  skip?.addEventListener("click", (event) => {
    if (!note?.value.trim() || note.value === note.defaultValue) return;
    event.preventDefault();
    warning.hidden = false;
    warning.focus();
  });
  warning?.querySelector("a").addEventListener("click", () => note.form.reset());
}
