# shellcheck shell=bash
# Builds the command line so that it needs nothing but glibc 2.28, for x86-64 and AArch64.
#
# The sources are compiled as in any build, with Debian 12's compilers and headers. They are linked
# with Debian's static libraries, and against conda-forge's glibc 2.28. So a function that is too
# new fails the link, and .ci/portable.c is the place to supply it.
: "${root:?}" "${build:?}" "${this_machine:?}" "${oldest_glibc:?}" "${library_packages[@]:?}"

portable=$build/portable
declare -A debian_architectures=([x86_64]=amd64 [aarch64]=arm64)

# Newer systems' headers and static libraries call much more that the old glibc lacks.
can_build_for_old_glibc() {
  command -v micromamba >/dev/null && grep -qsx VERSION_CODENAME=bookworm /etc/os-release
}

portable_machines=("$this_machine")
# shellcheck disable=SC2034 # ./dev uses it
! can_build_for_old_glibc || portable_machines=(x86_64 aarch64)

# apt_for MACHINE ARG…: apt-get as on an empty system of that kind. It installs nothing here.
apt_for() {
  local architecture=${debian_architectures[$1]} state=$portable/$1/apt
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  apt-get -qq -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" \
    -o Dir::State::status=/dev/null -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" \
    -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "${@:2}" >&2
}

# unpack_packages MACHINE FOLDER PACKAGE…: those alone, without what they depend on.
unpack_packages() {
  local machine=$1 folder=$2 file
  echo "dev: unpacking for $machine: ${*:3}" >&2
  apt_for "$machine" update
  mkdir -p "$folder/debs"
  (cd "$folder/debs" && apt_for "$machine" download "${@:3}")
  for file in "$folder"/debs/*.deb; do dpkg-deb --extract "$file" "$folder"; done
  rm -r "$folder/debs"
}

# Linking through this folder, the old glibc looks like a new one, which has it all in libc.
add_old_glibc() {
  local machine=$1 libraries=$2 old name
  old=$(old_glibc_root "$machine")
  ln -s "$old"/usr/lib64/{crt1.o,Scrt1.o,crti.o,crtn.o,libc_nonshared.a} "$libraries"
  local parts=("$old"/lib64/lib{pthread.so.0,dl.so.2,rt.so.1,util.so.1})
  for name in "${parts[@]##*/}" libm.so.6; do
    ln -s "$old/lib64/$name" "$libraries/${name%.*}"
  done
  echo "GROUP($(printf '"%s" ' "$old/lib64/libc.so.6" "$libraries"/lib{c_nonshared,portable}.a)" \
    "AS_NEEDED($(printf '"%s" ' "${parts[@]}" "$old"/lib64/ld-2.*.so)))" >"$libraries/libc.so"
}

write_cross_file() {
  local machine=$1 sysroot=$2 libraries=$3 tools=$1-linux-gnu archives
  local launcher='' is_foreign=true
  ! command -v ccache >/dev/null || launcher="'ccache', "
  [[ $machine != "$this_machine" ]] || is_foreign=false
  archives=$(find "$libraries" -name '*.a' -printf '%f:')
  cat <<END
[binaries]
c = [$launcher'$tools-gcc', '-B$libraries']
ar = '$tools-ar'
strip = '$tools-strip'
pkg-config = 'pkg-config'

[host_machine]
system = 'linux'
cpu_family = '$machine'
cpu = '$machine'
endian = 'little'

[properties]
needs_exe_wrapper = $is_foreign
sys_root = '$sysroot'
pkg_config_libdir = ['$libraries/pkgconfig', '$sysroot/usr/share/pkgconfig']

[built-in options]
prefer_static = true
c_args = ['-isystem$sysroot/usr/include', '-isystem$sysroot/usr/include/$tools']
# A library of ours that a program loads must not lend it GLib or SQLite, nor take the program's.
c_link_args = ['-Wl,--exclude-libs,${archives%:}', '-Wl,--wrap=g_module_supported']
END
}

make_toolchain() {
  local machine=$1 recipe package
  local home=$portable/$1 tools=$1-linux-gnu
  local sysroot=$home/sysroot libraries=$home/sysroot/usr/lib/$tools
  recipe=$({
    echo "${library_packages[*]} ${portable_machines[*]}"
    declare -f make_toolchain write_cross_file add_old_glibc
    cat "$root/.ci/portable.c"
  } | sha256sum)
  [[ $recipe != "$(cat "$home/recipe" 2>/dev/null)" ]] || return 0

  rm -rf "$home"/{recipe,sysroot,build}
  [[ $machine == "$this_machine" ]] ||
    install_packages "gcc-${tools//_/-}" "libc6-dev-${debian_architectures[$machine]}-cross"
  unpack_packages "$machine" "$sysroot" "${library_packages[@]}"
  find "$libraries" -name '*.so' -delete
  mv "$libraries"/libyajl{_s,}.a
  "$tools-gcc" -O2 -fPIC -fvisibility=hidden -c "$root/.ci/portable.c" -o "$home/portable.o"
  "$tools-ar" rcs "$libraries/libportable.a" "$home/portable.o"
  for package in mount libselinux; do
    printf 'Name: %s\nDescription: a stand-in\nVersion: 99\nLibs: -lportable\n' "$package" \
      >"$libraries/pkgconfig/$package.pc"
  done
  if can_build_for_old_glibc; then
    install_old_glibc "$machine"
    add_old_glibc "$machine" "$libraries"
  fi
  write_cross_file "$machine" "$sysroot" "$libraries" >"$home/cross.ini"
  echo "$recipe" >"$home/recipe"
}

install_wheel_tools() {
  local wanted
  wanted=$(build_requirements && printf '%s\n' auditwheel==6.8.2 build==1.3.0 meson==1.13.1 wheel==0.45.1)
  [[ $wanted != "$(cat "$portable/venv/installed" 2>/dev/null)" ]] || return 0
  /usr/bin/python3 -m venv "$portable/venv" >&2
  "$portable/venv/bin/pip" install --quiet --requirement <(echo "$wanted") >&2
  echo "$wanted" >"$portable/venv/installed"
}

# build_portable MACHINE…: leaves the wheel of each, unpacked, in $portable/MACHINE/wheel.
build_portable() {
  local machine home system=linux
  install_build_tools
  install_wheel_tools
  if can_build_for_old_glibc; then
    system=manylinux_${oldest_glibc/./_}
  else
    echo "dev: packages for glibc $oldest_glibc and for other architectures take Debian 12 and" \
      "micromamba; these will need a system like this one" >&2
  fi
  for machine; do
    home=$portable/$machine
    make_toolchain "$machine"
    rm -rf "$home"/{dist,wheel}
    echo "dev: building for $machine" >&2
    PATH=$portable/venv/bin:$PATH _PYTHON_HOST_PLATFORM=$system-$machine \
      python -m build --wheel --no-isolation --skip-dependency-check --outdir "$home/dist" \
      -Cbuild-dir="$home/build" -Csetup-args=--cross-file="$home/cross.ini" \
      -Ccompile-args=--quiet \
      "$root" >"$home/log" 2>&1 || { tail -n 60 "$home/log" >&2 && return 1; }
    "$portable/venv/bin/wheel" unpack --dest "$home/dist" "$home"/dist/*.whl >/dev/null
    mv "$home"/dist/*/ "$home/wheel"
    elf_files "$home/wheel" | xargs -d '\n' "$machine-linux-gnu-strip" --strip-unneeded
  done
}

elf_files() {
  find "$1" -type f -perm -u+x -exec sh -c 'head -c4 "$1" | grep -q ELF' sh {} \; -print
}
