// This script shows the source of a sentence, a value or selected words, without loading the page again.
(() => {
  const SELECTION_PAUSE_MS = 350;
  const [exchange, reply, panel] = ["exchange", "reply", "source"].map((id) => document.getElementById(id));
  if (!panel) return;
  let latest = new AbortController();
  let pause;

  const fetchFragment = (url) =>
    fetch(url, { headers: { "X-Results-Only": "1" }, redirect: "manual", signal: latest.signal });

  async function showReach() {
    const place = panel.querySelector("[data-reach]");
    const response = place && (await fetchFragment(place.dataset.reach));
    if (response?.ok) place.innerHTML = await response.text();
  }

  async function showSource(query) {
    latest.abort();
    latest = new AbortController();
    try {
      const response = await fetchFragment(panel.dataset.address + query);
      // The page itself can say what is wrong, be it the login or a turn that has gone.
      if (!response.ok) return location.assign(query);
      panel.innerHTML = await response.text();
      history.replaceState(null, "", query + (location.search.match(/review=true.*/)?.[0].replace(/^/, "&") ?? ""));
      exchange.querySelectorAll(".sentence a").forEach((link) => link.setAttribute("aria-current", link.search === query));
      // On a phone the panel is below the reply. Scrolling to it would disturb a selection that is being made.
      if (getSelection().isCollapsed) panel.scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (error.name !== "AbortError") panel.textContent = "Cannot reach the server. Choose the sentence again.";
      return;
    }
    showReach().catch(() => {});
  }

  // The server counts code points, whereas a string's length counts UTF-16 units.
  function offsetOf(node, offset) {
    const before = document.createRange();
    before.selectNodeContents(reply);
    const side = before.comparePoint(node, offset);
    if (side === 0) before.setEnd(node, offset);
    return side < 0 ? 0 : [...before.toString()].length;
  }

  function showSelection() {
    const selection = getSelection();
    if (selection.isCollapsed || ![selection.anchorNode, selection.focusNode].some((node) => reply?.contains(node))) return;
    const range = selection.getRangeAt(0);
    const [start, end] = [offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset)];
    if (start < end) showSource(`?start=${start}&end=${end}`);
  }

  exchange.addEventListener("click", (event) => {
    const link = event.target.closest(".sentence")?.querySelector("a");
    if (!link || event.ctrlKey || event.metaKey || (event.target !== link && !getSelection().isCollapsed)) return;
    event.preventDefault();
    showSource(link.search);
  });
  document.addEventListener("selectionchange", () => {
    clearTimeout(pause);
    pause = setTimeout(showSelection, SELECTION_PAUSE_MS);
  });
  panel.addEventListener("click", (event) => {
    const link = event.target.closest("[data-near]");
    if (!link || !document.getElementById(link.hash.slice(1))) return;
    event.preventDefault();
    location.hash = link.hash;
  });
  showReach().catch(() => {});
})();
