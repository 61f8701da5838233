#!/bin/sh
# Builds and runs the examples as a user would: outside the checkout, against what is installed.
# shellcheck disable=SC2046
set -eu
version=$1
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect_example() {
  "$@" "$work" >"$work/output"
  diff "$root/examples/release.out" "$work/output"
}

echo 'C, through pkg-config'
command -v pkg-config >/dev/null || { echo 'This test needs pkg-config.' >&2 && exit 1; }
places="DESTDIR=$work/stage PREFIX=/opt/spillway LIBDIR=/opt/spillway/lib64"
libdir=$work/stage/opt/spillway/lib64
# shellcheck disable=SC2086
$MAKE -s install $places
flags() {
  PKG_CONFIG_SYSROOT_DIR=$work/stage PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config "$@" spillway
}
[ "$(flags --modversion)" = "$version" ]
cp examples/release.c "$work/"
$C_COMPILER "$work/release.c" $(flags --cflags --libs) -o "$work/shared"
expect_example env LD_LIBRARY_PATH="$libdir" "$work/shared"
$C_COMPILER -static "$work/release.c" $(flags --static --cflags --libs) -Wl,--gc-sections -o "$work/static"
# shellcheck disable=SC2086
$MAKE -s uninstall $places
[ -z "$(find "$work/stage" ! -type d)" ]
expect_example "$work/static"

echo 'Java, through Maven'
# A repository of its own leaves the user's untouched, and keeps Maven's plugins for the next run.
repository=$root/target/consumers/maven
rm -rf "$repository/io/spillway"
$MAKE -s install-java ARGS="-Dmaven.repo.local=$repository"
jar=$repository/io/spillway/spillway/$version/spillway-$version
[ -s "$jar-sources.jar" ]
[ -s "$jar-javadoc.jar" ]
mkdir -p "$work/java/src/main/java"
cp tests/consumers/pom.xml "$work/java/"
cp examples/Release.java "$work/java/src/main/java/"
$MVN -B -q -f "$work/java" -Dmaven.repo.local="$repository" -Dspillway.version="$version" compile
expect_example "$JAVA" --module-path "$jar.jar" --add-modules io.spillway \
  --enable-native-access=io.spillway -cp "$work/java/target/classes" Release

echo 'Rust, through a git dependency on the last commit'
mkdir -p "$work/rust/src"
cp examples/release.rs "$work/rust/src/main.rs"
cat >"$work/rust/Cargo.toml" <<END
[package]
name = "consumer"
edition = "2024"

[dependencies]
spillway-shuffle = { git = "file://$root", default-features = false }
END
expect_example "$CARGO" run -q --manifest-path "$work/rust/Cargo.toml" \
  --target-dir "$root/target/consumers/cargo"
echo 'All three work.'
