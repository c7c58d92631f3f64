#!/usr/bin/env bash
# doc_page.sh PAGE BUILD: the page's links lead to files, and its `sh` blocks run, in order, in an empty folder.
set -euo pipefail

page=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

awk '/^```/ { code = !code } !code { gsub(/`[^`]*`/, ""); print }' "$page" | { grep -oP '\]\(\K(?!https?:)[^)#]+' || true; } | while read -r link; do
    [ -e "$(dirname "$page")/$link" ] || { echo "$page links to $link, which is missing" && exit 1; }
done

awk '/^```/ { shell = $0 == "```sh"; next } shell' "$page" >"$scratch/.commands"
cd "$scratch"
ln -s "$root/configs" "$root/workloads" .
XDG_CACHE_HOME=$2/cache PATH=$2:$PATH bash -eux .commands
