#!/bin/sh
# c-archive.sh NAME VERSION LIBRARIES NOTICES STATIC_NEEDS packs the C library as NAME.tar.gz.
set -eu
folder=$1 version=$2 libraries=$3 notices=$4 static_needs=$5

install -d "$folder/include" "$folder/lib/pkgconfig" "$folder/examples"
install -m 644 include/spillway.h "$folder/include/"
install -m 644 examples/release.c "$folder/examples/"
install -m 644 "$notices"/* "$folder/"
install -m 644 "$libraries/libspillway.a" "$folder/lib/"
install -m 755 "$libraries/libspillway.so" "$folder/lib/libspillway.so.0"
ln -s libspillway.so.0 "$folder/lib/libspillway.so"

# pkg-config finds the files from its own one, wherever the archive is unpacked.
# shellcheck disable=SC2016
sed -e 's|@PREFIX@|${pcfiledir}/../..|' -e 's|@LIBDIR@|${prefix}/lib|' -e 's|@INCLUDEDIR@|${prefix}/include|' \
  -e "s|@VERSION@|$version|" -e "s|@STATIC_NEEDS@|$static_needs|" \
  make/spillway.pc.in >"$folder/lib/pkgconfig/spillway.pc"

tar -czf "$folder.tar.gz" --owner=0 --group=0 --numeric-owner --mode=a+rX \
  -C "$(dirname "$folder")" "$(basename "$folder")"
rm -r "$folder"
