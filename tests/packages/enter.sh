#!/bin/sh
# Runs a command on a system of build/systems/, which only that command and its children see.
# usage: enter.sh SYSTEM_DIR COMMAND…
#
# From Linux 6.7, a user namespace has a binfmt_misc of its own, which hands programs for AArch64
# to the emulator.
set -eu
if [ "$1" != --inside ]; then
  exec unshare --map-root-user --mount "$0" --inside "$@"
fi
system=$2
shift 2
if [ -x "$system/emulator" ]; then
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  header='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
  mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
  printf %s ":aarch64:M::$header:$mask:$system/emulator:PF" >/proc/sys/fs/binfmt_misc/register
fi
mount --bind "$system/usr" /usr
PATH=/usr/bin exec "$@"
