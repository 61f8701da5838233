#!/bin/sh
# Prints the API of the jar in $1: a line for each supertype and member of each public class, with
# what it inherits from other classes of that jar.
set -eu
jdk=${JAVA_HOME:+$JAVA_HOME/bin/}
classes=$("${jdk}jar" tf "$1" | sed -n 's/\.class$//p')
# shellcheck disable=SC2086
"${jdk}javap" -protected -constants -cp "$1" $classes | awk '
  function add(member) { members[name, ++count[name]] = member }
  /^[a-z].*\{$/ {
    while (gsub(/<[^<>]*>/, ""));
    gsub(/,/, " ")
    for (at = 1; $at != "class" && $at != "interface"; at++);
    name = $(at + 1)
    if ($1 == "public") kind[name] = $at
    if ($(at + 2) == "extends") parent[name] = $(at + 3)
    for (at += 2; at < NF; at++) if ($at != "extends" && $at != "implements") add("is " $at)
  }
  /^  / { sub(/^ +/, ""); gsub(/ (synchronized|final) /, " "); add($0) }
  END {
    for (name in kind) {
      print name, kind[name]
      for (from = name; from; from = parent[from])
        for (at = 1; at <= count[from]; at++) print name, members[from, at]
    }
  }' | LC_ALL=C sort -u
