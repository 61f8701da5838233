#!/usr/bin/env bash
# Builds the archive's example against the shared library and the static one, as docs/c.md shows.
# shellcheck disable=SC2046
set -euo pipefail

tar -xzf dist/spillway-*-linux-"$(uname -m)".tar.gz
cd spillway-*-linux-"$(uname -m)"
export PKG_CONFIG_PATH=$PWD/lib/pkgconfig

cc examples/release.c $(pkg-config --cflags --libs spillway) -Wl,-rpath,"$PWD/lib" -o release
./release | diff ../release.out -
cc -static examples/release.c $(pkg-config --static --cflags --libs spillway) -Wl,--gc-sections -o release
./release | diff ../release.out -
echo 'The C example runs with the shared library and with the static one.'
