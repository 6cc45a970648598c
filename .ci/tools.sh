# Installs what the checks need. Source it from the repository's root.
set -euo pipefail

TOOLS=${GRANULE_TOOLS:-$HOME/.cache/granule-tools}
mkdir -p "$TOOLS"

# A cold build has no use for either.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=${CARGO_PROFILE_DEV_DEBUG:-0}

# alone NAME COMMAND...: for installers that two checks must not run at once.
alone() { flock --close "$TOOLS/$1.lock" "${@:2}"; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  local missing=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  alone apt "${apt[@]}" update
  alone apt "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Lets this shell's cargo take -Z flags and build the standard library from source.
use_source_toolchain() {
  export RUSTC_BOOTSTRAP=1
  local sysroot version lock
  sysroot=$(rustc --print sysroot) version=$(rustc --version | cut -d' ' -f2)
  local home=$TOOLS/rust-$version
  exec {lock}>"$TOOLS/rustup.lock" && flock "$lock"
  if [[ ! -d $sysroot/lib/rustlib/src && ! -e $home/ready ]] && ! timeout 120 rustup component add rust-src >/dev/null 2>&1; then
    # A copy of the toolchain with conda-forge's source, which leaves the installed one as it is.
    rm -rf "$home" && mkdir -p "$home"
    micromamba create -qy -p "$home/conda" -c conda-forge --no-deps "rust-src=$version" >/dev/null
    cp -a "$sysroot"/{bin,lib,libexec} "$home/"
    cp -a "$home/conda/lib/rustlib/src" "$home/lib/rustlib/"
    touch "$home/ready"
  fi
  exec {lock}>&-
  [[ -d $sysroot/lib/rustlib/src ]] || export RUSTUP_TOOLCHAIN=$home
}

# Succeeds if the target's prebuilt standard library is installed or can be. GRANULE_BUILD_STD=1 says not to try.
has_prebuilt_target() {
  [[ -z ${GRANULE_BUILD_STD:-} ]] || return 1
  alone rustup test -d "$(rustc --print target-libdir --target "$1")" ||
    alone rustup timeout 300 rustup target add "$1" >/dev/null 2>&1
}

# cross_cargo TARGET COMMAND [ARGUMENT...]: cargo for another target, with rustup's standard library for it
# where that can be had, and otherwise one built from source. CARGO_DRIVER names a stand-in for cargo.
cross_cargo() (
  target=$1 command=$2 from_source=()
  shift 2
  # Zig takes a version of glibc after the name.
  if ! has_prebuilt_target "${target%.2.*}"; then
    use_source_toolchain
    case $target in
      *-none*) from_source=(-Zbuild-std=core,alloc) ;;
      wasm32-unknown-unknown) from_source=(-Zbuild-std=std,panic_abort) ;;
      *) from_source=(-Zbuild-std=std,panic_unwind) ;;
    esac
  fi
  exec "${CARGO_DRIVER:-cargo}" "$command" "${from_source[@]}" --target "$target" "$@"
)

# Has cargo run Windows programs under Wine, until this shell exits. It takes the shell's EXIT trap.
use_wine() {
  # The preloader reserves the addresses that Windows fixes. Without it, Linux may place a new process's heap
  # on one of them, and starting that process fails with error 1359.
  need_packages gcc-mingw-w64-x86-64-win32 wine wine64 wine64-preloader
  export WINEPREFIX=$TOOLS/wine/prefix WINEDEBUG=-all,err+module WINEDLLOVERRIDES='mscoree,mshtml='
  # The loader itself, since the `wine` script nags about 32-bit support.
  CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$(dpkg -L wine64 | grep '/wine/wine64$')
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER
  # One server throughout: left to itself it quits between programs, and drops one that connects just then.
  WINESERVER=$(dpkg -L wine64 | grep '/wine/wineserver64$')
  mkdir -p "$WINEPREFIX"
  # This fails only if the prefix has a server already, which then serves this run too.
  if "$WINESERVER" --persistent; then trap '"$WINESERVER" --kill' EXIT; fi
  # The first program starts Wine's services. They keep its output open, which would hang a test that reads that.
  "$CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER" wineboot --init >/dev/null 2>&1
  # Beside the system's libraries, so that it is found whatever a test does to the PATH.
  local shim=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ ! -e $shim ]] || return 0
  # Rust's standard library takes its random numbers from a library that Wine 8 lacks.
  x86_64-w64-mingw32-gcc -shared -o "$shim" -x c - -ladvapi32 <<'END'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG); /* RtlGenRandom */
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T len) { return SystemFunction036(bytes, (ULONG)len); }
END
}

# Has `cross_cargo` compile C and link with Zig, which needs no Apple SDK and can aim at an older glibc.
use_zig() {
  local home=$TOOLS/zig
  if [[ ! -x $home/bin/cargo-zigbuild ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv "$home"
    "$home/bin/pip" install -q --disable-pip-version-check ziglang==0.15.2 cargo-zigbuild==0.24.1
  fi
  export PATH=$home/bin:$PATH CARGO_DRIVER=cargo-zigbuild
}

# Puts ruff and mypy on the PATH.
use_python_linters() {
  local home=$TOOLS/python-linters
  if [[ ! -x $home/bin/mypy ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv "$home"
    "$home/bin/pip" install -q --disable-pip-version-check ruff==0.14.0 mypy==1.18.2
  fi
  export PATH=$PATH:$home/bin
}

# from_debian SUITE HOME PACKAGE:PROGRAM...: installs Futhark and other programs of a later Debian release in a root of
# their own, and leaves copies of those named in HOME/bin.
from_debian() (
  suite=$1 home=$2 root=$2/$1
  exec {lock}>"$home.lock" && flock "$lock"
  [[ ! -e $home/ready ]] || return 0
  need_packages debootstrap debian-archive-keyring patchelf
  rm -rf "$home" && mkdir -p "$root" "$home/bin"
  # This debootstrap has no script for later releases, and sid's serves for all.
  debootstrap --variant=minbase --include=futhark "$suite" "$root" "" sid >/dev/null
  libraries=$root/usr/lib/x86_64-linux-gnu
  for wanted in "${@:3}"; do
    program=${wanted#*:}
    [[ -e $root/usr/bin/$program ]] || chroot "$root" apt-get install -qqy --no-install-recommends "${wanted%:*}" >/dev/null
    # Patched copies rather than wrappers, since `futhark test` runs its own executable again.
    cp "$root/usr/bin/$program" "$home/bin/"
    patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$libraries" "$home/bin/$program"
  done
  touch "$home/ready"
)

# Puts Futhark 0.25.27 and StarPU 1.4's tools on the PATH. They come from Debian 13.
use_reference_programs() {
  from_debian trixie "$TOOLS/reference" futhark:futhark starpu-tools:starpu_perfmodel_display
  export PATH=$TOOLS/reference/bin:$PATH
}

# Puts Futhark 0.25.32, from Debian 14, first on the PATH.
use_newer_futhark() {
  from_debian forky "$TOOLS/newer" futhark:futhark
  export PATH=$TOOLS/newer/bin:$PATH
}

# with_each_futhark COMMAND...: runs the command once with each release of Futhark that Granule supports.
with_each_futhark() {
  local release
  for release in use_reference_programs:0.25.27 use_newer_futhark:0.25.32; do
    (
      "${release%:*}"
      [[ $(futhark --version) == "Futhark ${release#*:}"* ]] || { echo "Debian's Futhark is not ${release#*:}" >&2; exit 1; }
      echo "-- Futhark ${release#*:}"
      "$@"
    )
  done
}

# Like `cargo test ARGUMENT... -- --ignored`, but it fails if that runs no test.
run_ignored_tests() {
  local log
  log=$(mktemp)
  cargo test "$@" -- --ignored | tee "$log"
  grep -Eq 'test result: ok\. [1-9]' "$log" || { echo "no ignored test ran: $*" >&2; return 1; }
  rm "$log"
}

# unpack FOLDER NAME@VERSION...: puts the source of each package from crates.io in FOLDER/NAME, and nothing else there.
unpack() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir -p "$scratch/src" && touch "$scratch/src/lib.rs"
  echo 'package = { name = "unpack", edition = "2024" }' >"$scratch/Cargo.toml"
  for package in "${@:2}"; do
    echo "dependencies.${package%@*} = { version = '=${package#*@}', default-features = false }"
  done >>"$scratch/Cargo.toml"
  cargo vendor -q --respect-source-config --versioned-dirs --manifest-path "$scratch/Cargo.toml" "$scratch/vendor"
  rm -rf "$1" && mkdir -p "$1"
  for package in "${@:2}"; do mv "$scratch/vendor/${package/@/-}" "$1/${package%@*}"; done
)

# is_patched SOURCE: succeeds if the rayon of the project in this folder runs on the rayon-core from SOURCE, which is a
# folder or a git URL. Cargo only warns of a patch that it does not use.
is_patched() {
  [[ $(cargo tree -q --all-features --invert rayon-core --depth 0) == "rayon-core v"*" ($1"* ]]
}
