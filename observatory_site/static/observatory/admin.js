// After Back, a browser would refill these forms with what was last typed or ticked, whatever the list now shows.
document.querySelectorAll("#changelist form").forEach((form) => form.setAttribute("autocomplete", "off"));

// On a phone the filters stand above the list, so only those that are in use stay open.
addEventListener("load", () => {
  if (!matchMedia("(max-width: 767px)").matches) return;
  for (const filter of document.querySelectorAll("#changelist-filter details")) {
    filter.open = Boolean(filter.querySelector('li.selected:not(:first-child), [type=date]:not([value=""])'));
  }
});
