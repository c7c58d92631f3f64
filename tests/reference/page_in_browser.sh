#!/usr/bin/env bash
# page_in_browser.sh REPORT.html...: lays out each report in Chromium, at a phone's width and a desktop's. Fails if any
# text is under 11 pixels high, a chart's text is cut off at its edge, or the page is wider than the screen.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

frames=
for page in "$@"; do
    for width in 360 1280; do
        frames+="<iframe width=$width height=800 src='file://$(realpath "$page" | sed "s/'/%27/g")'></iframe>"
    done
done
cat >"$scratch/measure.html" <<END
<!DOCTYPE html><body>$frames<pre></pre><script>
onload = () => document.querySelector('pre').textContent = '\n' + [...document.querySelectorAll('iframe')].map(frame => {
  const page = frame.contentDocument;
  const shown = [...page.querySelectorAll('text, p, td, dt, figcaption, pre')].filter(e => e.getBoundingClientRect().width);
  const scale = e => e.getScreenCTM ? Math.hypot(e.getScreenCTM().a, e.getScreenCTM().b) : 1;
  const least = Math.min(...shown.map(e => parseFloat(getComputedStyle(e).fontSize) * scale(e)));
  const cut = shown.filter(e => {
    const text = e.getBoundingClientRect(), chart = e.ownerSVGElement?.getBoundingClientRect();
    return chart && (text.left < chart.left - 1 || text.right > chart.right + 1 || text.bottom > chart.bottom + 1);
  }).map(e => e.ownerSVGElement.id);
  const wide = page.documentElement.scrollWidth;
  const good = least >= 10.99 && cut.length == 0 && wide <= frame.width;
  return (good ? 'ok: ' : 'FAILED: ') + page.title + ' at ' + frame.width + ': least text ' + least.toFixed(1) +
         ', width ' + wide + ', answer ends at ' + Math.round(page.querySelector('nav').offsetTop) + ', cut [' + cut + ']';
}).join('\n') + '\n';
</script>
END

options=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --allow-file-access-from-files --hide-scrollbars --user-data-dir="$scratch/profile")
[ "$(id -u)" != 0 ] || options+=(--no-sandbox)
chromium "${options[@]}" --dump-dom "file://$scratch/measure.html" 2>/dev/null | grep -E '^(ok|FAILED): ' | tee "$scratch/lines"
! grep -q ^FAILED "$scratch/lines"
