/* What Debian's static libraries call, and the portable builds would otherwise lack. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc has it from 2.34. Before Linux 5.9 it fails, and GLib then closes the files one by one. */
int close_range(unsigned first, unsigned last, int flags)
{
  return (int)syscall(SYS_close_range, first, last, flags);
}

/* glibc has it from 2.30. */
pid_t gettid(void)
{
  return (pid_t)syscall(SYS_gettid);
}

/* glibc has it from 2.36. */
void arc4random_buf(void *buffer, size_t size)
{
  for (size_t done = 0; done < size;) {
    ssize_t got = getrandom((char *)buffer + done, size - done, 0);
    if (got < 0 && errno != EINTR)
      abort();
    done += got < 0 ? 0 : got;
  }
}

/* GIO's plugins on the user's system would load a second GLib beside ours. */
int __wrap_g_module_supported(void)
{
  return 0;
}

/* GIO refers to the rest to label files, list mounts and ask DNS. Warpline uses it for none. */
int is_selinux_enabled(void)
{
  return 0;
}

#define ABSENT(name)                                                                               \
  void name(void)                                                                                  \
  {                                                                                                \
    fputs("warpline: this build lacks " #name "\n", stderr);                                       \
    abort();                                                                                       \
  }

ABSENT(fgetfilecon_raw)
ABSENT(freecon)
ABSENT(getfilecon_raw)
ABSENT(lgetfilecon_raw)
ABSENT(setfilecon_raw)
ABSENT(mnt_free_iter)
ABSENT(mnt_free_table)
ABSENT(mnt_fs_get_fstype)
ABSENT(mnt_fs_get_options)
ABSENT(mnt_fs_get_root)
ABSENT(mnt_fs_get_source)
ABSENT(mnt_fs_get_target)
ABSENT(mnt_fs_strdup_options)
ABSENT(mnt_get_builtin_optmap)
ABSENT(mnt_get_fstab_path)
ABSENT(mnt_has_regular_mtab)
ABSENT(mnt_new_iter)
ABSENT(mnt_new_table)
ABSENT(mnt_optstr_get_flags)
ABSENT(mnt_table_next_fs)
ABSENT(mnt_table_parse_fstab)
ABSENT(mnt_table_parse_mtab)
ABSENT(dn_expand)
ABSENT(res_nquery)
