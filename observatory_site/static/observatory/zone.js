// This script puts the viewer's time zone in a cookie, and reloads the page if the server drew it for another zone.
(() => {
  const { zone: drawnIn, path, reload } = document.currentScript.dataset;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `observatory_zone=${zone}`;
  if (!zone || document.cookie.split("; ").includes(cookie)) return;
  document.cookie = `${cookie}; path=${path}; max-age=31536000; samesite=lax`;
  if (reload && zone !== drawnIn && document.cookie.includes(cookie)) location.reload();
})();
