#!/bin/sh
# notices.sh FOLDER TARGET... writes the licences of all that libspillway links for those targets.
set -eu
cargo=${CARGO:-cargo}
folder=$1
shift
notices=$folder/THIRD-PARTY-NOTICES
mkdir -p "$folder"

# shellcheck disable=SC2046
tree=$($cargo tree --locked -e normal,no-proc-macro --prefix none --format '{p} {l}' \
  $(printf -- '--target %s ' "$@"))
# shellcheck disable=SC2046
metadata=$($cargo metadata --locked --format-version 1 $(printf -- '--filter-platform %s ' "$@"))
manifests=$(printf '%s\n' "$metadata" | grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4)

notice_of() {
  name=$1 version=${2#v} licence=$3
  # A registry names a crate's folder with its version, and `cargo vendor` mostly without.
  manifest=$(echo "$manifests" | grep -F "/$name-$version/Cargo.toml" ||
    echo "$manifests" | grep -F "/$name/Cargo.toml")
  crate=$(dirname "$manifest")
  printf '\n======== %s %s: %s\n' "$name" "$version" "$licence"
  found=
  # The last two belong to the C libraries inside lz4-sys and zstd-sys.
  for file in "$crate"/LICEN[CS]E* "$crate"/COPYRIGHT* "$crate"/NOTICE* \
    "$crate"/liblz4/lib/LICENSE "$crate"/zstd/LICENSE; do
    if [ -f "$file" ]; then
      found=yes
      printf '\n-------- %s\n\n' "${file#"$crate"/}"
      cat "$file"
    fi
  done
  case $found:$licence in
    yes:*) ;;
    *'OR Apache-2.0'* | *:Apache-2.0*) printf '\nUsed under Apache-2.0, whose text is in LICENSE.\n' ;;
    *) echo "$name $version has no licence file" >&2 && exit 1 ;;
  esac
}

{
  echo "Spillway's native library contains the software below. It also contains parts of the Rust"
  echo "standard library, used under Apache-2.0, whose text is in LICENSE."
  echo "$tree" | sed '/^spillway-shuffle /d; /^$/d; s/ (\*)$//' | sort -u |
    while read -r name version licence; do notice_of "$name" "$version" "$licence"; done
} >"$notices.part"

cp LICENSE "$folder/"
# Not every packaging of Rust has this file.
standard_library=$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html
[ ! -f "$standard_library" ] || cp "$standard_library" "$folder/THIRD-PARTY-NOTICES-rust.html"
mv "$notices.part" "$notices"
