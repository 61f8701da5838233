#!/bin/sh
# Checks what make/commit.sh says of a checkout, a source archive and a plain copy.
set -eu
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

expect() {
  found=$(sh "$2/make/commit.sh")
  [ "$found" = "$1" ] || { echo "$2 gave $found, and not $1" >&2 && exit 1; }
}

mkdir -p "$work/checkout/make" "$work/checkout/unpacked" "$work/checkout/copy" "$work/copy"
cd "$work/checkout"
# This source may itself come from an archive, whose script holds a commit.
# shellcheck disable=SC2016
sed 's/^archived=.*/archived='\''$Format:%H$'\''/' "$root/make/commit.sh" >make/commit.sh
cp "$root/.gitattributes" .
git init -q
git add .
git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -q --no-verify -m test
commit=$(git rev-parse HEAD | cut -c 1-12)

expect "$commit" .
git archive HEAD | tar -x -C unpacked
expect "$commit" unpacked
for copy in copy "$work/copy"; do
  cp -R make "$copy"
  expect unknown "$copy"
done
expect "$commit" .
echo >>.gitattributes
expect "$commit-dirty" .
