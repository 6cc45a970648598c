# Builds and runs the programs in capi/tests. Source it after tools.sh.
#
# Each C or C++ file there with a line that begins `int main(` is a program, whose argument is an empty folder. The
# other C files hold tests that programs share.

# These test signals, fork, flock and dlopen.
POSIX_ONLY=(exit guest reload)

STRICT=(-Wall -Wextra -Werror)
VERSION=$(cargo pkgid -p granule-capi | sed 's/.*[#@]//')
unset GRANULE_MODEL_DIR GRANULE_PROFILE GRANULE_REPRODUCIBLE

# The command that runs a program of the target system. It is empty for this one.
runner=()

SANITIZERS=('-fsanitize=address,undefined' -fno-sanitize-recover=all)

# install_sanitized PREFIX: installs a library whose Rust is instrumented too, and uses the C compiler's sanitizer.
install_sanitized() {
  local host built=${CARGO_TARGET_DIR:-$PWD/target}/capi-asan
  host=$(rustc --print host-tuple)
  RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zsanitizer=address -Zexternal-clangrt' \
    cargo build --locked -p granule-capi --target "$host" --target-dir "$built"
  capi/install "$1" "$built/$host/debug"
}

# run_capi_tests FOLDER PREFIX CC CXX FLAG...: builds each program in the new FOLDER with the headers in PREFIX, and
# runs it. The caller defines `libraries_for NAME`, which sets the array `libraries`, or fails to leave a program out.
run_capi_tests() {
  local folder=$1 flags=(-O1 -g -pthread "${STRICT[@]}" -I"$2/include" "${@:5}") libraries
  local c=("$3" -std=gnu11) cpp=("$4" -std=c++17) programs=() source name
  mkdir "$folder"
  for source in capi/tests/*.c*; do
    name=$(basename "${source%.*}")
    if grep -q '^int main(' "$source"; then
      programs+=("$source")
    else
      "${c[@]}" "${flags[@]}" -c "$source" -o "$folder/$name.o"
    fi
  done
  ar rcs "$folder/shared-tests.a" "$folder"/*.o
  for source in "${programs[@]}"; do
    name=$(basename "${source%.*}")
    libraries_for "$name" || continue
    local compiler=("${c[@]}")
    [[ $source == *.c ]] || compiler=("${cpp[@]}")
    # MinGW would add the suffix, and Linux does not mind it.
    "${compiler[@]}" "${flags[@]}" "$source" "$folder/shared-tests.a" "${libraries[@]}" -o "$folder/$name.exe"
    mkdir "$folder/$name"
    timeout 300 "${runner[@]}" "$folder/$name.exe" "$folder/$name" || { echo "$source failed with $3" >&2; return 1; }
  done
}

# run_cmake_project FOLDER PREFIX LANGUAGE OPTION...: builds capi/tests/cmake in FOLDER, and runs both its programs.
run_cmake_project() {
  local program
  cmake -S capi/tests/cmake -B "$1" -DCMAKE_PREFIX_PATH="$2" -DLANGUAGE="$3" -DVERSION="$VERSION" "${@:4}" >/dev/null
  cmake --build "$1" >/dev/null
  for program in shared static; do
    [[ $(timeout 300 "${runner[@]}" "$1/$program"* | tr -d '\r') == "${VERSION%%[-+]*} $VERSION $VERSION 5" ]] ||
      { echo "CMake's $program program in $3 failed, or has another version than $VERSION" >&2; return 1; }
  done
}
