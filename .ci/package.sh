#!/usr/bin/env bash
# Packs a configured build folder. `./dev package` and `./dev pack-gpu-tests` call it.
# usage: package.sh deb|tarball BUILD_DIR OUT_DIR
#        package.sh gpu_tests BUILD_DIR OUT_DIR CUPTI_DIR…
set -euo pipefail
umask 022

kind=$1 build=$2 out=$3
stage=$build/stage
rm -rf "$stage"
mkdir -p "$out"
# The tests' programs are not needed, and take a third of the time.
meson introspect --targets "$build" | python3 -c '
import json, os, sys
for target in json.load(sys.stdin):
    for path in target["filename"] if target["installed"] else []:
        print(os.path.relpath(path, sys.argv[1]))
' "$build" | xargs ninja -C "$build" >&2
DESTDIR=$stage meson install -C "$build" --no-rebuild --strip --quiet
version=$("$build/src/cli/warpline" --version | cut -d' ' -f2)

# What is linked statically is part of every package, so its licence is too.
static_packages=(libarchive-dev libbz2-dev liblz4-dev liblzma-dev libiberty-dev libdw-dev libelf-dev
  libzstd-dev nettle-dev zlib1g-dev)

copy_static_licences() {
  local package
  for package in "${static_packages[@]}"; do
    install -Dm644 "/usr/share/doc/$package/copyright" "$1/${package%-dev}"
  done
}

elf_files() {
  find "$stage" -type f -perm -u+x -exec sh -c 'head -c4 "$1" | grep -q ELF' sh {} \; -print
}

pack_deb() {
  local architecture depends programs
  architecture=$(dpkg --print-architecture)
  mv "$stage/usr/share/doc/warpline/"{LICENSE,copyright}
  copy_static_licences "$stage/usr/share/doc/warpline/bundled"
  gzip -9n "$stage"/usr/share/man/man1/*
  mkdir -p "$stage/DEBIAN" "$build/debian"
  touch "$build/debian/control" # dpkg-shlibdeps insists on one
  mapfile -t programs < <(elf_files)
  depends=$(cd "$build" && dpkg-shlibdeps -O "${programs[@]}")
  cat >"$stage/DEBIAN/control" <<END
Package: warpline
Version: $version
Architecture: $architecture
Maintainer: The Warpline project <warpline@warpline.invalid>
Installed-Size: $(du -sk "$stage/usr" | cut -f1)
Section: devel
Priority: optional
Depends: ${depends#shlibs:Depends=}, adwaita-icon-theme, librsvg2-common, shared-mime-info
Recommends: openssh-client, fonts-cantarell, desktop-file-utils
Description: CPU and GPU timeline profiler
 Records CUDA calls, GPU work, NVTX ranges, OS calls and CPU activity of
 unmodified programs, shows them on a timeline, and says why the GPU is idle.
END
  dpkg-deb --root-owner-group --build "$stage" "$out/warpline_${version}_$architecture.deb" >&2
  echo "$out/warpline_${version}_$architecture.deb"
}

libraries_of() {
  ldd "$1" | awk '$2 == "=>" { print $3 }'
}

# copy_libraries DIR LICENCE_DIR LIBRARY…: all but those of glibc, made to find each other.
copy_libraries() {
  local bundle=$1 licences=$2 package
  mkdir -p "$bundle" "$licences"
  for library in "${@:3}"; do
    package=$(dpkg-query -S "*/$(basename "$(readlink -f "$library")")" | head -1 | cut -d: -f1)
    [[ $package == libc6 ]] && continue
    cp -L "$library" "$bundle"
    patchelf --set-rpath "\$ORIGIN" "$bundle/$(basename "$library")"
    cp -L "/usr/share/doc/$package/copyright" "$licences/$package"
  done
}

# Everything that the command line loads but glibc goes into a folder of its own, with its licence.
# The agent and the collector need none of it, so the recorded program never sees these libraries.
bundle_libraries() {
  local libraries
  mapfile -t libraries < <(libraries_of "$stage/bin/warpline")
  copy_libraries "$stage/lib/warpline/bundled" "$stage/share/doc/warpline/bundled" "${libraries[@]}"
  copy_static_licences "$stage/share/doc/warpline/bundled"
  patchelf --set-rpath "\$ORIGIN/../lib/warpline/bundled" "$stage/bin/warpline"
  patchelf --set-rpath "\$ORIGIN/bundled" "$stage/lib/warpline/warpline.so"
}

pack_tarball() {
  local name
  name=warpline-$version-$(uname -m)
  bundle_libraries
  tar -C "$build" --owner=0 --group=0 --transform "s|^stage|$name|S" -czf "$out/$name.tar.gz" stage
  echo "$out/$name.tar.gz"
}

# The tests, the tarball's installation, other releases of CUPTI, and what nsys needs but lacks.
pack_gpu_tests() {
  local name=warpline-gpu-tests root libdw libraries
  local pack=$build/$name
  root=$(dirname "$(readlink -f "$0")")/..
  bundle_libraries
  rm -rf "$pack"
  mkdir "$pack"
  mv "$stage" "$pack/installation"
  git -C "$root" ls-files -z --cached --others --exclude-standard pyproject.toml 'tests/*.py' '*.cu' \
    tests/scorecard |
    tar -C "$root" --null -T - -cf - | tar -C "$pack" -xf -
  for folder in "$@"; do
    find "$folder" -name 'libcupti.so.*' -exec install -Dt "$pack/cupti/${folder##*/}" {} +
  done
  libdw=$(pkg-config --variable=libdir libdw)/libdw.so.1
  mapfile -t libraries < <(libraries_of "$libdw")
  copy_libraries "$pack/for-nsys" "$pack/for-nsys/licences" "$libdw" "${libraries[@]}"
  cat >"$pack/run" <<'END'
#!/bin/sh
pack=$(dirname "$(readlink -f "$0")")
export WARPLINE="$pack/installation/bin/warpline" WARPLINE_BUILD_DIR="$pack/build"
export PYTHONPATH="$pack/tests${PYTHONPATH:+:$PYTHONPATH}" LC_ALL=C.UTF-8
exec "${PYTHON:-python3}" -m support.gpu_suite "$@"
END
  chmod +x "$pack/run"
  tar -C "$build" --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"
  echo "$out/$name.tar.gz"
}

"pack_$kind" "${@:4}"
