# shellcheck shell=bash
# Other systems for the suite `wide` to run the packages on. Each is a folder in build/systems/ with
# a `usr` that tests/packages/enter.sh puts in the place of /usr, and the tests' programs in `build`.
: "${root:?}" "${build:?}" "${venv:?}" "${portable:?}" "${this_machine:?}"

systems=$build/systems

# conda-forge's programs run on an old glibc, and Debian's don't.
install_old_system() {
  local home=$systems/old-glibc old
  [[ ! -f $home/installed ]] || return 0
  echo "dev: installing a system with an old glibc from conda-forge" >&2
  rm -rf "$home"
  micromamba create --quiet --yes --prefix "$home/tools" --override-channels \
    --channel conda-forge python=3.11 bash coreutils grep procps-ng sqlite >&2
  old=$(old_glibc_root "$this_machine")
  mkdir -p "$home"/usr/{bin,lib64}
  cp -rsf "$old"/usr/lib64/{gconv,locale} "$old"/lib64/. "$home/usr/lib64"
  ln -s lib64 "$home/usr/lib"
  ln -s "$home/tools/lib/libgcc_s.so.1" "$home/usr/lib64"
  ln -sf "$home"/tools/bin/* "$old"/usr/bin/getconf "$home/usr/bin"
  ln -s bash "$home/usr/bin/sh"
  touch "$home/installed"
}

install_emulated_system() {
  local home=$systems/aarch64 archives=$portable/aarch64/apt/archives file
  [[ ! -f $home/installed ]] || return 0
  echo "dev: installing Debian for aarch64, and its emulator" >&2
  rm -rf "$home"
  # Installing it would make the whole machine run such programs through it.
  unpack_packages "$this_machine" "$home/qemu" qemu-user-static
  mv "$home/qemu/usr/bin/qemu-aarch64-static" "$home/emulator"
  rm -r "$home/qemu"
  apt_for aarch64 install --yes --download-only --no-install-recommends \
    bash coreutils dash grep libc-bin make procps python3 sqlite3 util-linux
  mkdir -p "$home"/usr/{bin,lib,sbin}
  ln -s usr/{bin,lib,sbin} "$home"
  for file in "$archives"/*.deb; do
    dpkg-deb --fsys-tarfile "$file" | tar -C "$home" --keep-directory-symlink -xf -
  done
  rm "$archives"/*.deb
  /usr/bin/python3 -m compileall -qq -j0 "$home"/usr/lib/python3.*
  "$venv/bin/pip" install --quiet --target "$home/usr/lib/python3/dist-packages" \
    --platform manylinux2014_aarch64 --only-binary :all: \
    --requirement <(grep -E '^(nvtx|pytest)==' "$root/tests/requirements.txt") >&2
  touch "$home/installed"
}

# compile_for SYSTEM OUTPUT SOURCE [OPTION…]: a program of tests/capture/meson.build.
compile_for() {
  local compiler=(aarch64-linux-gnu-gcc) folder=$systems/$1/build/tests/capture
  # There only programs with libpthread and libdl are traced. A function that it lacks is to fail
  # only the test that calls it.
  [[ $1 == aarch64 ]] || compiler=(gcc -B"$portable/x86_64/sysroot/usr/lib/x86_64-linux-gnu"
    "-Wl,--no-as-needed,-lpthread,-ldl" "-Wl,--unresolved-symbols=ignore-all,--export-dynamic,--defsym=_Fork=0")
  mkdir -p "$folder"
  "${compiler[@]}" -O2 -g -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
    -isystem "$portable"/venv/lib/*/site-packages/nvidia/cu13/include \
    -o "$folder/$2" "$root/tests/capture/programs/$3" "${@:4}"
}

install_systems() {
  can_build_for_old_glibc && [[ $this_machine == x86_64 ]] || return 0
  install_old_system
  install_emulated_system
  local system name
  for system in old-glibc aarch64; do
    for name in annotations blocking-calls children hazards host-calls payloads; do
      compile_for "$system" "$name" "$name.c"
    done
    compile_for "$system" libcuda.so.1 cuda-stand-in.c -shared -fPIC -Wl,-soname,libcuda.so.1
    compile_for "$system" libother-preload.so other-preload.c -shared -fPIC
  done
  compile_for aarch64 static-program other-preload.c -DPROGRAM -static
}
