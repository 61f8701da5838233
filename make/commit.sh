#!/bin/sh
# Prints the commit of this source, with "-dirty" if tracked files differ from it, or else "unknown".
set -eu
cd "$(dirname "$0")/.."

# `git archive` writes the commit in here.
# shellcheck disable=SC2016
archived='$Format:%H$'

# A copy that lies inside another repository must not take that one's commit. Neither must a build
# that a Git hook starts.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
if [ "${archived#\$}" = "$archived" ]; then
  printf '%.12s\n' "$archived"
elif [ -e .git ] && commit=$(git rev-parse -q --verify HEAD 2>/dev/null); then
  changes=$(git --no-optional-locks status --porcelain --untracked-files=no)
  printf '%.12s%s\n' "$commit" "${changes:+-dirty}"
else
  echo unknown
fi
