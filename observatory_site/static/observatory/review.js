// While turns are being reviewed, a key presses the element whose `aria-keyshortcuts` names it.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, textarea, select")) return;
  [...document.querySelectorAll("[aria-keyshortcuts]")]
    .find((element) => element.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())
    ?.click();
});
