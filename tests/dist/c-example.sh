#!/usr/bin/env bash
# Builds the archive's example with the lines of docs/c.md, and then against the static library.
# shellcheck disable=SC2046
set -euo pipefail

ln -s dist/*.tar.gz .
# The lines unpack the archive, go into its folder, and set PKG_CONFIG_PATH.
eval "$(sed "s/x86_64/$(uname -m)/" c-lines.sh)" >printed
diff ../release.out ../printed
cc -static examples/release.c $(pkg-config --static --cflags --libs spillway) -Wl,--gc-sections -o release
./release | diff ../release.out -
echo 'The C example runs with the shared library and with the static one.'
