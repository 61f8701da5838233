#!/bin/sh
# check-portable.sh LIBRARY GLIBC fails unless the library needs nothing but that glibc, and, on
# aarch64, can be mapped with 64 KiB pages.
set -eu
export LC_ALL=C
library=$1
fail() {
  echo "$library $1" >&2
  exit 1
}

versions=$(readelf -V "$library" | grep -o 'GLIBC_[0-9.]*' | cut -d _ -f 2)
[ -n "$versions" ] || fail "names no glibc version"
newest=$(printf '%s\n' "$versions" "$2" | sort -V | tail -n 1)
[ "$newest" = "$2" ] || fail "needs glibc $newest"

# The linker leaves a symbol that the old glibc lacks without a version.
unversioned=$(readelf -W --dyn-syms "$library" | awk '$5 == "GLOBAL" && $7 == "UND" && $8 !~ /@/ { print $8 }')
[ -z "$unversioned" ] || fail "needs $unversioned"

others=$(readelf -d "$library" | grep NEEDED | grep -vE '\[(lib(c|m|dl|rt|pthread|util)\.so|ld-linux)' || true)
[ -z "$others" ] || fail "needs $others"

if readelf -h "$library" | grep -q AArch64; then
  for alignment in $(readelf -lW "$library" | awk '$1 == "LOAD" { print $NF }'); do
    [ $((alignment)) -ge 65536 ] || fail "has a segment that is aligned to only $alignment"
  done
fi
