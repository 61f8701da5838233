#!/bin/sh
# Checks the soname of the library in $1, that it needs no JVM, and that it exports the header's
# functions, the JNI entry points, and nothing else.
set -eu
fail() {
  echo "$1: $2" >&2
  exit 1
}

dynamic=$(LC_ALL=C readelf -d "$1")
echo "$dynamic" | grep -qF "soname: [$(basename "$1")]" || fail "$1" "the soname differs"
! echo "$dynamic" | grep -q 'NEEDED.*\(jvm\|java\)' || fail "$1" "it needs a JVM"

exported=$(nm -D --defined-only "$1" | awk '{ print $NF }' |
  grep -vE '^(Java_io_spillway_Native_.*|JNI_OnLoad|spillway_internal_force_panic)$' | sort)
declared=$(grep -v '^ *//' include/spillway.h | grep -oE 'spillway_[a-z_]+\(' | tr -d '(' | sort)
[ -n "$declared" ] && [ "$exported" = "$declared" ] ||
  fail "$1" "exports and header differ in: $(printf '%s\n' "$exported" "$declared" | sort | uniq -u)"
