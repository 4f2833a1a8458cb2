// This script keeps parts of a page fresh: the live list of turns, and any element with `data-poll`.
(() => {
  const LIST_MS = 5000;
  const POLL_MS = 1000;

  class LoginExpired extends Error {}

  // Returns the fragment's HTML, which is empty if what it shows has ended or is gone.
  async function fetchFragment(url) {
    const response = await fetch(url, { headers: { "X-Results-Only": "1" }, redirect: "manual", cache: "no-store" });
    // The only redirect that a fragment gets is to the login page.
    if (response.type === "opaqueredirect") throw new LoginExpired();
    if (response.status === 404) return "";
    if (response.status === 403) throw new Error("Your account may no longer see this.");
    if (!response.ok) throw new Error(`The server answered ${response.status}; trying again.`);
    return response.text();
  }

  // Reloading or leaving the page would lose a note that the operator is still writing.
  const hasUnsavedText = () =>
    [...document.querySelectorAll("textarea")].some((field) => field.value !== field.defaultValue);

  function explain(error, state) {
    if (!(error instanceof LoginExpired)) {
      return say(state, error instanceof TypeError ? "Cannot reach the server; trying again." : error.message);
    }
    if (!state.querySelector("a")) {
      const next = encodeURIComponent(location.pathname + location.search);
      const link = Object.assign(document.createElement("a"), { href: `${document.body.dataset.login}?next=${next}` });
      link.textContent = "Log in again";
      link.addEventListener("click", () => (link.target = hasUnsavedText() ? "_blank" : ""));
      state.replaceChildren("Your login has expired. ", link);
    }
  }

  // A screen reader would announce a status each time that it is written, even unchanged.
  function say(state, text) {
    if (state.textContent !== text) state.textContent = text;
  }

  // Elements that have not changed stay in place, and with them the focus and any selected text.
  // An element with `data-part` is always kept, and its children are merged in turn.
  function merge(shown, fresh) {
    const identify = (node) => node.dataset.part ?? node.outerHTML;
    const unused = new Map([...shown.children].map((node) => [identify(node), node]));
    const wanted = [...fresh.children].map((node) => {
      const kept = unused.get(identify(node));
      unused.delete(identify(node));
      if (kept && node.dataset.part) merge(kept, node);
      return kept ?? node;
    });
    [...shown.children].filter((node) => !wanted.includes(node)).forEach((node) => node.remove());
    wanted.forEach((node, at) => shown.children[at] === node || shown.insertBefore(node, shown.children[at] ?? null));
  }

  function showResults(results, html) {
    const focused = results.contains(document.activeElement) && document.activeElement;
    merge(results, Object.assign(document.createElement("template"), { innerHTML: html }).content);
    if (focused && !focused.isConnected) {
      [...results.querySelectorAll("a")].find((link) => link.href === focused.href)?.focus({ preventScroll: true });
    }
  }

  function keepRefreshing(button) {
    const [results, state] = ["results", "refresh-state"].map((id) => document.getElementById(id));
    let isPaused = sessionStorage.getItem("observatory-paused") === "true";
    const showState = () => {
      button.textContent = isPaused ? "Resume" : "Pause";
      say(state, isPaused ? "Paused" : "Refreshing every 5 s");
    };
    const refresh = async () => {
      try {
        if (!isPaused && !document.hidden) {
          const html = await fetchFragment(location.href);
          if (!html) return location.reload();
          if (!isPaused) showResults(results, html);
          showState();
        }
      } catch (error) {
        explain(error, state);
      }
      setTimeout(refresh, LIST_MS);
    };
    button.addEventListener("click", () => {
      isPaused = !isPaused;
      sessionStorage.setItem("observatory-paused", isPaused);
      showState();
    });
    button.hidden = false;
    showState();
    setTimeout(refresh, LIST_MS);
  }

  // The element shows what its `data-poll` address answers, until that is empty. Then the page is reloaded.
  function pollUntilEnded(element) {
    let latest = null;
    const poll = async () => {
      try {
        const html = document.hidden ? latest : await fetchFragment(element.dataset.poll);
        if (html === "") return finish();
        if (html !== latest) element.innerHTML = latest = html;
      } catch (error) {
        latest = null;
        explain(error, element);
      }
      setTimeout(poll, POLL_MS);
    };
    const finish = () => {
      if (!hasUnsavedText()) return location.reload();
      element.textContent = "It has ended. Save your note, or reload, to see the outcome.";
      element.parentElement.querySelector("[data-while-polling]")?.remove();
    };
    setTimeout(poll, POLL_MS);
  }

  document.querySelectorAll("#refresh").forEach(keepRefreshing);
  document.querySelectorAll("[data-poll]").forEach(pollUntilEnded);
})();
