# shellcheck shell=dash
# Runs on the server: finds or receives the files that record there, and becomes the relay.
# login.c defines `say`.

is_private() {
  (umask 077 && mkdir -p "$1") 2>/dev/null && [ -O "$1" ] && [ ! -L "$1" ] && chmod 700 "$1"
}

# Without a request, the relay ends at once with status 2.
relay_runs() {
  "$1/warpline-relay" </dev/null >/dev/null 2>&1
  [ $? = 2 ]
}

has_size() {
  [ -f "$1" ] && [ "$(wc -c <"$1")" -eq "$2" ]
}

# receive FOLDER NAME SIZE. The bytes are read to their end even where they can't be saved.
receive() {
  local staging
  staging=$(mktemp "$1/$2.XXXXXX" 2>/dev/null) || return
  say send "$2"
  head -c "$3" | { cat >"$staging" || cat >/dev/null; } 2>/dev/null
  has_size "$staging" "$3" && chmod 700 "$staging" && mv -f "$staging" "$1/$2" && return
  rm -f "$staging"
  return 1
}

# deploy FOLDER NAME:SIZE…
deploy() {
  local folder="$1" file problem=
  shift
  is_private "$folder" || problem=full
  for file; do
    [ "$problem" ] || has_size "$folder/${file%:*}" "${file#*:}" ||
      receive "$folder" "${file%:*}" "${file#*:}" || problem=full
  done
  [ "$problem" ] || relay_runs "$folder" || problem=noexec
  [ "$problem" ] || return 0
  # Whole files stay, since another machine that shares the folder may be recording with them.
  rmdir "$folder" 2>/dev/null
  say unusable "$problem" "${folder%/*}"
  return 1
}

find_installed() {
  local program folder
  program=$(command -v warpline) && program=$(readlink -f "$program") || return
  for folder in "${program%/*/*}"/lib*/warpline "${program%/*/*}"/lib/*/warpline; do
    relay_runs "$folder" && printf '%s\n' "$folder" && return
  done
  return 1
}

# The answer is KEY NAME:SIZE…, or empty where there are no files for this system.
libc=$(getconf GNU_LIBC_VERSION 2>/dev/null)
say system "$(uname -sm)${libc:+, $libc}"
read -r key files || exit
installed=
if [ ! "$key" ]; then
  installed=$(find_installed) || {
    say foreign
    exit
  }
fi
# shellcheck disable=SC2086 # a word for each file
set -- $files

for cache in "${XDG_CACHE_HOME:-$HOME/.cache}/warpline/remote" "${TMPDIR:-/var/tmp}/warpline-remote-$(id -u)"; do
  if ! is_private "$cache"; then
    say unusable private "$cache"
  elif [ "$installed" ] || deploy "$cache/$key" "$@"; then
    say ready
    exec "${installed:-$cache/$key}/warpline-relay" "$cache"
  fi
done
say failed
