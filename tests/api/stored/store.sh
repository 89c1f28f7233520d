#!/bin/sh
# How each release's folder was made: with that release's kjit, in a folder (/src before 0.3.0) that held the two sources.
# Never make one again. Every later release must open it as it is.
set -e
kjit=$1 out=$2
shift 2 # What remains is --with-source, but for 0.1.0, which always stored it.
mkdir "$out"
$kjit build shift.cu --arch sm_80 --cache-dir "$out/cache"
KJIT_NO_CACHE=1 $kjit build shift.cu --arch compute_80 "$@" -o "$out/shift.kjit"
$kjit embed shift.cu --arch compute_80 "$@" -o shift.kjit.c --header shift.kjit.h
for file in shift.kjit.c shift.kjit.h; do mv $file "$out/$file.txt"; done
find "$out/cache" -mindepth 1 -name '.*' -prune -exec rm -r {} +
