#!/bin/sh
# Checks the soname of the library in $1, that it needs no JVM, and that it exports the header's
# functions, the entry points of the native methods that the binding calls, and nothing else.
set -eu
fail() {
  echo "$1: $2" >&2
  exit 1
}

dynamic=$(LC_ALL=C readelf -d "$1")
echo "$dynamic" | grep -qF "soname: [$(basename "$1")]" || fail "$1" "the soname differs"
! echo "$dynamic" | grep -q 'NEEDED.*\(jvm\|java\)' || fail "$1" "it needs a JVM"

exported=$(nm -D --defined-only "$1" | awk '{ print $NF }' | sort)
functions=$(grep -v '^ *//' include/spillway.h | grep -oE 'spillway_[a-z0-9_]+\(' | tr -d '(')
binding=java/binding/src/main/java/io/spillway
methods=$(sed -nE 's/^ *static native .* ([A-Za-z0-9]+)\(.*/\1/p' $binding/Native.java)
for method in $methods; do
  grep -rqE "Native(\.|::)$method\b" $binding || fail "$1" "the binding never calls Native.$method"
done
declared=$({ printf '%s\n' $functions JNI_OnLoad; printf 'Java_io_spillway_Native_%s\n' $methods; } | sort)
[ "$exported" = "$declared" ] ||
  fail "$1" "exports and declarations differ in: $(printf '%s\n' "$exported" "$declared" | sort | uniq -u)"
