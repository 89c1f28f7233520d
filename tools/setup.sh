#!/usr/bin/env bash
# Takes a fresh Debian or Ubuntu machine to a running example or a passing test suite.
set -euo pipefail
cd -P "$(dirname "$0")/.."

usage="usage: tools/setup.sh demo|test|command [CMAKE-OPTION...]
       tools/setup.sh wheel|toolchain
       tools/setup.sh packages|pip PACKAGE...

  demo      builds kjit and runs the main example twice: a compile, then a cache hit
  test      builds kjit and runs the tests; with KJIT_REQUIRE_GPU=1, a missing GPU is a failure
  command   builds only the kjit command, and makes build/kjit run it with a toolkit
  wheel     builds a Python wheel for glibc 2.28 and later, in build/dist
  toolchain puts gcc 8.5 and glibc 2.28 in build/toolchain, with micromamba
  packages  installs those of these Debian packages that are missing
  pip       installs these Python packages in build/venv

Missing packages are named, then installed with apt-get. With no CUDA toolkit, NVIDIA's wheels
are put in build/cuda."

build_packages=(build-essential cmake ninja-build pkg-config libxxhash-dev libjansson-dev libdw-dev libpng-dev)
test_packages=(check git file meson clang xz-utils python3-dev)
wheels=$PWD/build/cuda venv=$PWD/build/venv toolchain=$PWD/build/toolchain

say() {
    printf '\n== %s\n' "$*"
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed. Its equivalents of these are needed: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

pip_install() {
    if [[ ! -x $venv/bin/pip ]]; then
        install_packages python3-venv ca-certificates
        python3 -m venv "$venv"
    fi
    say "Installing in build/venv: $*"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
}

# CUDA 13 needs driver 580, and has dropped GPUs before compute capability 7.5, such as the V100.
needs_cuda_12() {
    local driver capability
    while IFS=', ' read -r driver capability; do
        [[ $driver$capability =~ ^[0-9.]+$ ]] || continue
        ((${driver%%.*} >= 580 && ${capability/./} >= 75)) || return 0
    done < <(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null)
    return 1
}

# Whether the kjit command at $1 finds NVRTC, and the headers that the tests and examples use. With
# KJIT_REQUIRE_NVCC=1, nvcc too.
has_toolkit() {
    local probe=build/probe arch=sm_80
    if needs_cuda_12; then arch=sm_70; fi # Only CUDA 12 compiles for it.
    mkdir -p $probe
    printf '%s\n' '#if !__has_include(<cuda_fp16.h>) || !__has_include(<curand_kernel.h>) || !__has_include(<cuda/std/limits>)' \
        '#error the toolkit lacks headers' '#endif' '__global__ void probe() {}' >$probe/probe.cu
    rm -rf $probe/cache
    "$1" build $probe/probe.cu --arch $arch --cache-dir $probe/cache >$probe/log 2>&1 || return
    [[ ${KJIT_REQUIRE_NVCC:-} != 1 ]] ||
        "$1" build $probe/probe.cu --arch $arch --cache-dir $probe/cache --compiler nvcc >$probe/log 2>&1
}

# One release of each package: headers from mixed releases do not work together.
wheel_requirement() {
    if needs_cuda_12; then
        echo 'cuda-toolkit[nvrtc,cudart,nvcc,cccl,curand,nvjitlink]==12.9.1'
    else
        echo 'cuda-toolkit[nvrtc,nvcc,nvvm,cudart,crt,cccl,curand,nvjitlink]==13.0.2'
    fi
}

provide_toolkit() {
    has_toolkit "$1" && return
    if [[ -n ${KJIT_CUDA_HOME:-} ]]; then
        cat build/probe/log >&2
        echo "KJIT_CUDA_HOME names no usable toolkit. Correct it, or unset it to have one installed." >&2
        exit 1
    fi
    if [[ ! -d $wheels ]]; then
        say "No whole CUDA toolkit for this machine was found. Installing NVIDIA's wheels (a few hundred MB) in build/cuda"
        python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip ca-certificates
        rm -rf "$wheels.partial"
        python3 -m pip install --quiet --only-binary :all: --target "$wheels.partial" "$(wheel_requirement)"
        mv "$wheels.partial" "$wheels"
    fi
    export KJIT_CUDA_HOME=$wheels
    say "Using the toolkit in build/cuda. For your own programs: export KJIT_CUDA_HOME='$wheels'"
    has_toolkit "$1" || { cat build/probe/log >&2; exit 1; }
}

# The command comes first, since it is what knows where a toolkit may be, and the rest may need one.
build_command() {
    local preset=$1
    shift
    say "Building in build/$preset"
    cmake --preset "$preset" --log-level=WARNING "$@" >/dev/null
    cmake --build --preset "$preset" --target kjit_command
    provide_toolkit "build/$preset/bin/kjit"
}

build() {
    build_command "$@"
    cmake --build --preset "$1"
}

make_launcher() {
    install_packages "${build_packages[@]}"
    build_command release "$@"
    {
        echo '#!/usr/bin/env bash'
        [[ -z ${KJIT_CUDA_HOME:-} ]] || printf 'export KJIT_CUDA_HOME=%q\n' "$KJIT_CUDA_HOME"
        printf 'exec %q "$@"\n' "$PWD/build/release/bin/kjit"
    } >build/kjit
    chmod +x build/kjit
}

demo() {
    install_packages "${build_packages[@]}"
    build release "$@"
    export KJIT_CACHE_DIR=$PWD/cache KJIT_DEVICE=${KJIT_DEVICE:-auto} KJIT_LOG=info
    build/release/bin/kjit cache clear >/dev/null
    say "First run of examples/scale.c: the kernel is compiled"
    build/release/examples/bin/scale
    say "Second run: it is loaded from the cache"
    build/release/examples/bin/scale
}

run_tests() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        pip_install numpy ml_dtypes pytest
        set -- -DKJIT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" "$@"
    fi
    build test "$@"
    say "Testing"
    ctest --preset test -j "$(nproc)"
}

provide_toolchain() {
    [[ -d $toolchain/x86_64-conda-linux-gnu/sysroot ]] && return
    command -v micromamba >/dev/null || { echo "This needs micromamba" >&2; exit 1; }
    micromamba create -q -y -p "$toolchain" -c conda-forge gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 jansson xxhash elfutils
}

# auditwheel puts in the libraries that the command needs, and fails if anything needs a later glibc.
wheel() {
    install_packages python3-dev
    provide_toolchain
    pip_install auditwheel patchelf
    rm -rf build/dist
    CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc CMAKE_PREFIX_PATH=$toolchain \
        "$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps -w build/dist/plain .
    PATH=$venv/bin:$PATH LD_LIBRARY_PATH=$toolchain/lib \
        auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w build/dist build/dist/plain/*.whl
    rm -r build/dist/plain
}

case ${1:-} in
demo) demo "${@:2}" ;;
test) run_tests "${@:2}" ;;
command) make_launcher "${@:2}" ;;
wheel) wheel ;;
toolchain) provide_toolchain ;;
packages) install_packages "${@:2}" ;;
pip) pip_install "${@:2}" ;;
-h | --help) echo "$usage" ;;
*)
    echo "$usage" >&2
    exit 2
    ;;
esac
