#!/bin/sh
# manual-block.sh PAGE TEXT prints the one fenced block of a page that has this text.
set -eu
awk -v text="$2" '
  /^ *```/ {
    if (inside && index(block, text)) { found++; printf "%s", block }
    inside = !inside; block = ""; next
  }
  { block = block $0 "\n" }
  END { if (found != 1) { print FILENAME " has " found + 0 " blocks with " text > "/dev/stderr"; exit 1 } }
' "$1"
