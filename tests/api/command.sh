#!/usr/bin/env bash
# Uses each of the command's flags and each environment variable, as a user's script would.
# It is as it was for 0.1.0. Change it only with an upgrade step in CHANGELOG.md.
set -euxo pipefail

# Fails unless the command's output, errors included, matches the pattern.
says() {
    local output
    output=$("${@:2}" 2>&1) || true
    grep -qE -e "$1" <<<"$output" || { echo "$output" >&2; return 1; }
}

echo 'struct Pair { int a, b; };' >pair.h
echo '__device__ int one() { return 1; }' >one.cu
cat >m.cu <<'END'
#include <kjit/test.cuh>
#include "pair.h"
__device__ int one();
template <int V> __global__ void fill(Pair *p) { p->a = V + N + one(); }
KJIT_TEST(fills) {
    Pair *p = KJIT_BUFFER(Pair, 1);
    KJIT_LAUNCH(fill<2>, 1, 1)(p);
    KJIT_EXPECT_EQ(p->a, 7);
    KJIT_EXPECT_NEAR(p->a, 7.1, 0.2);
    KJIT_EXPECT(!p->b);
}
END
echo '__global__ void k() {}' >k.cu
module=(--name renamed --instantiate 'fill<2>' --link one.cu -DN=4)

says '^kjit [0-9]' kjit --version
says '^Usage' kjit build --help
says '^Usage' kjit build -h
says '^built renamed sm_80' kjit build m.cu "${module[@]}" --arch sm_80 --cache-dir shipped --jobs 1 --output m.kjit
says '"cached"' kjit build m.cu "${module[@]}" --arch sm_80 --cache-dir shipped -j 1 -o m.kjit --with-source --json
says 'sm_90' kjit build --from shipped --arch sm_90 --dry-run
says 'sm_90' kjit build k.cu --arch sm_90 -n
says 'fill<2>\(Pair \*\)' kjit inspect m.cu "${module[@]}" --arch sm_80 --cache-dir shipped
says '"ptx"' kjit inspect m.kjit --json --ptx
says 'KJIT_TEST' kjit inspect m.kjit --source
says '^1 passed, 0 failed' kjit test m.cu "${module[@]}" --filter fills --device emulator --timeout 30 --junit r.xml --cache-dir tested
grep -q 'name="fills"' r.xml

kjit header m.cu "${module[@]}" --arch sm_80 --shared pair.h --depfile h.d --output m.h
grep -q renamed_fill_2 m.h
grep -q pair.h h.d
kjit embed k.cu --arch sm_80 --prefix-types -o k.c --header k.h
grep -q k_load k.h

says '"devices"' kjit info --json
says 'renamed' kjit cache list --cache-dir shipped --json
kjit cache verify --cache-dir shipped --remove --json
kjit cache prune --cache-dir shipped --max-size 1G --older-than 30d --json
says 'complete' kjit completion bash
says '^\.TH' kjit manual

KJIT_CACHE_DIR=shipped says 'renamed' kjit cache list
KJIT_NO_COMPILE=1 says 'KJIT_NO_COMPILE' kjit inspect k.cu --arch sm_80
KJIT_NO_COMPILE=1 KJIT_CACHE_PATH=shipped says 'fill<2>\(' kjit inspect m.cu "${module[@]}" --arch sm_80
KJIT_NO_CACHE=1 kjit inspect k.cu --arch sm_80 --cache-dir unused
test ! -e unused
KJIT_CUDA_HOME=$PWD says 'KJIT_CUDA_HOME' kjit build k.cu --arch sm_80
KJIT_DEVICE=emulator KJIT_EMULATOR_ARCH=sm_86 says '^built k sm_86' kjit build k.cu
KJIT_LOG=info says '^kjit: .*k' kjit inspect k.cu --arch sm_86
KJIT_EMULATOR_STEPS=10 says '^0 passed, 1 failed' kjit test m.cu "${module[@]}" --device emulator --cache-dir tested
KJIT_CACHE_MAX_SIZE=1K kjit cache prune --cache-dir shipped
test -z "$(find shipped -name '*.kjit')"
kjit cache clear --cache-dir tested --json
test -z "$(find tested -name '*.kjit')"
