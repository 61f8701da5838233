#!/usr/bin/env bash
# run.sh DIST FLINK_HOME... uses a copy of the release as its users do: with no Rust and no checkout.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R "$1" "$work/dist"
shift
cp tests/dist/{sql-join.sh,c-example.sh} examples/release.out "$work/"
sh tests/manual-block.sh README.md 'shuffle-service-factory.class: ' >"$work/install.yaml"
sh tests/manual-block.sh docs/c.md 'tar -xzf' >"$work/c-lines.sh"

# Rust may be in /usr/bin, so the path is a folder of links to everything else.
mkdir "$work/bin"
ln -s /usr/bin/* "$work/bin/"
rm -f "$work"/bin/{cargo,rust}*
java=$(readlink -f "$(command -v "${JAVA_HOME:+$JAVA_HOME/bin/}java")")
as_a_user() {
  (cd "$work" && env -i HOME="$work" PATH="$work/bin" JAVA_HOME="${java%/bin/java}" "$@")
}

as_a_user sh -c 'cd dist && sha256sum --check --quiet SHA256SUMS'
diff <(awk '{ print $2 }' "$work/dist/SHA256SUMS" | sort) \
  <(find "$work/dist" -type f ! -name SHA256SUMS -printf '%f\n' | sort)
as_a_user python3 - <<'END'
import glob, json, zipfile

ELF_MACHINES = {"x86_64": 62, "aarch64": 183}
bom = json.load(open(*glob.glob("dist/*.cdx.json")))
commit = bom["metadata"]["component"]["properties"][0]["value"]
names = {component["name"] for component in bom["components"]}
assert {"jni", "lz4", "zstd", "rust-std"} <= names and not {"cbindgen", "criterion"} & names, names
jars = glob.glob("dist/*.jar")
assert len(jars) == 5, jars
for jar in map(zipfile.ZipFile, jars):
    assert f"Spillway-Commit: {commit}\r\n" in jar.read("META-INF/MANIFEST.MF").decode(), jar
    for cpu, machine in ELF_MACHINES.items():
        library = jar.read(f"io/spillway/native/linux-{cpu}/libspillway.so")
        assert library[18] == machine and commit.encode() in library, (jar, cpu)
print(f"All jars and their libraries are of commit {commit}.")
END

as_a_user bash c-example.sh
for home in "$@"; do
  rm -rf "$work/flink"
  mkdir -p "$work/flink/log"
  cp -RL "$root/$home"/{bin,conf,lib,opt} "$work/flink/"
  release=${home##*-}
  as_a_user bash sql-join.sh "${release%.*}"
done
