/* Where a `.part` file is, and with it the report. */
#include "base/error.h"
#include "base/i18n.h"
#include "base/output-file.h"
#include "record/output-name.h"
#include "record/part-file-private.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define MAX_NUMBER 1000000
/* A folder that has not changed for this long is not being emptied. */
#define QUIET_US G_USEC_PER_SEC
/* Each try may copy the whole file. */
#define RETRY_US (INT64_C(30) * G_USEC_PER_SEC)

static gboolean is_file_at(int fd, int folder_fd, const char *path)
{
  struct stat open_file, named;
  return fstat(fd, &open_file) == 0 && fstatat(folder_fd, path, &named, 0) == 0 &&
         open_file.st_dev == named.st_dev && open_file.st_ino == named.st_ino;
}

gboolean wpl_part_file_is_in_place(const WplPartFile *part)
{
  return is_file_at(part->fd, AT_FDCWD, part->path);
}

static gboolean has_claim(const WplPartFile *part)
{
  return is_file_at(part->claim_fd, AT_FDCWD, part->path);
}

static gboolean holds_packets(int fd)
{
  struct stat status;
  return fstat(fd, &status) == 0 && status.st_size > HEADER_SIZE;
}

/* In UTC microseconds; 0 if there is no such file. */
static int64_t time_of_change(const char *path)
{
  struct stat status;
  if (g_lstat(path, &status) != 0)
    return 0;
  return MAX(1, status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000);
}

/* The report or an export that was changed after `time_us`, or NULL. */
static char *find_output(const WplPartFile *part, int64_t time_us)
{
  for (WplExportType type = 0; part->exports >> type; type++) {
    g_autofree char *path = g_strconcat(part->stem, wpl_export_type_suffix(type), NULL);
    if (part->exports >> type & 1 && time_of_change(path) > time_us)
      return g_steal_pointer(&path);
  }
  return time_of_change(part->report_path) > time_us ? g_strdup(part->report_path) : NULL;
}

char *wpl_part_file_find_earlier(const WplPartFile *part)
{
  if (has_claim(part) && holds_packets(part->claim_fd))
    return g_strdup(part->path);
  return part->replace ? find_output(part, 0) : NULL;
}

static void close_fd(int *fd)
{
  if (*fd >= 0)
    close(g_steal_fd(fd));
}

static void drop_claim(WplPartFile *part)
{
  if (has_claim(part) && !holds_packets(part->claim_fd))
    g_unlink(part->path);
  close_fd(&part->claim_fd);
}

static void forget_last_place(WplPartFile *part, gboolean remove)
{
  if (remove && part->name && is_file_at(part->fd, part->folder_fd, part->name))
    unlinkat(part->folder_fd, part->name, 0);
  close_fd(&part->folder_fd);
  g_clear_pointer(&part->name, g_free);
}

void wpl_part_file_leave_place(WplPartFile *part, gboolean remove)
{
  if (remove && wpl_part_file_is_in_place(part))
    g_unlink(part->path);
  drop_claim(part);
  forget_last_place(part, remove);
}

static void note_place(WplPartFile *part)
{
  g_autofree char *folder = g_path_get_dirname(part->path);
  forget_last_place(part, FALSE);
  part->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
  part->name = g_path_get_basename(part->path);
}

gboolean wpl_part_file_place(WplPartFile *part, int64_t offset, GError **error)
{
  gboolean replaces = has_claim(part) || wpl_part_file_is_in_place(part);
  g_autoptr(WplOutputFile) file = wpl_output_file_new(part->path, replaces, error);
  if (!file)
    return FALSE;
  int fd = open(wpl_output_file_staging_path(file), O_RDWR | O_CLOEXEC);
  if (fd < 0)
    return wpl_error_from_errno(error, errno, part->path);
  flock(fd, LOCK_EX | LOCK_NB);
  if (!wpl_part_file_copy(part, offset, fd, error) || !wpl_output_file_commit(file, error)) {
    close(fd);
    return FALSE;
  }
  close_fd(&part->claim_fd);
  forget_last_place(part, TRUE);
  wpl_part_file_adopt(part, fd);
  note_place(part);
  return TRUE;
}

static gboolean refuse_existing(const char *path, GError **error)
{
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
              _("%s exists already; choose another name with -o, or replace it with -f true"),
              path);
  return FALSE;
}

static gboolean refuse_existing_part(const char *path, GError **error)
{
  g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
              _("%s holds a capture that was killed or is still running. `warpline import` makes "
                "a report of it, and -f true throws it away; or choose another name with -o"),
              path);
  return FALSE;
}

/* The lock tells a running capture's file from one that was left behind. Where the file system has
 * no locks, -f true is taken at its word. */
static gboolean lock_name(WplPartFile *part, gboolean replace, GError **error)
{
  g_autofree char *folder = g_path_get_dirname(part->path);
  if (g_mkdir_with_parents(folder, 0777) != 0)
    return wpl_error_from_errno(error, errno, folder);
  int fd = open(part->path, O_RDWR | O_CREAT | O_CLOEXEC | (replace ? O_NOFOLLOW : O_EXCL), 0666);
  if (fd < 0)
    return errno == EEXIST ? refuse_existing_part(part->path, error)
                           : wpl_error_from_errno(error, errno, part->report_path);
  if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(fd);
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_BUSY,
                _("%s is being written by another capture; give each its own name, as with "
                  "-o NAME_%%p"),
                part->report_path);
    return FALSE;
  }
  part->claim_fd = fd;
  return TRUE;
}

char *wpl_part_file_path_of(const char *stem)
{
  return g_strconcat(stem, WPL_REPORT_SUFFIX, WPL_PART_SUFFIX, NULL);
}

static void set_name(WplPartFile *part, const char *stem)
{
  drop_claim(part);
  g_free(part->stem);
  g_free(part->report_path);
  g_free(part->path);
  part->stem = g_canonicalize_filename(stem, NULL);
  part->report_path = g_strconcat(part->stem, part->suffix, NULL);
  part->path = wpl_part_file_path_of(part->stem);
}

/* Files that were changed up to `replaceable_us` may be replaced: none with 0. */
static gboolean claim(WplPartFile *part, const char *stem, int64_t replaceable_us, GError **error)
{
  set_name(part, stem);
  part->replace = replaceable_us > 0;
  gboolean is_in_place = wpl_part_file_is_in_place(part);
  if (is_in_place)
    note_place(part);
  g_autofree char *output = find_output(part, replaceable_us);
  if (output)
    return refuse_existing(output, error);
  if (is_in_place)
    return TRUE;
  gboolean is_replaceable = part->replace && time_of_change(part->path) <= replaceable_us;
  if (!lock_name(part, is_replaceable, error))
    return FALSE;
  return (holds_packets(part->claim_fd) && !part->has_recorded) ||
         wpl_part_file_place(part, HEADER_SIZE, error);
}

static int64_t replaceable_until(const WplRecordOptions *options, int64_t since_us)
{
  return !options->replace ? 0 : since_us ? since_us : INT64_MAX;
}

static gboolean is_taken(const GError *error)
{
  return g_error_matches(error, G_IO_ERROR, G_IO_ERROR_EXISTS) ||
         g_error_matches(error, G_IO_ERROR, G_IO_ERROR_BUSY);
}

static gboolean claim_within(WplPartFile *part, const char *folder, const char *name)
{
  for (int number = 1; number <= MAX_NUMBER; number++) {
    g_autofree char *stem = number == 1 ? g_build_filename(folder, name, NULL)
                                        : g_strdup_printf("%s/%s-%d", folder, name, number);
    g_autoptr(GError) failure = NULL;
    if (!g_str_equal(stem, part->stem) && claim(part, stem, 0, &failure))
      return TRUE;
    if (failure && !is_taken(failure))
      break;
  }
  return FALSE;
}

gboolean wpl_part_file_move_on(WplPartFile *part, GError **error)
{
  g_autofree char *stem = g_strdup(part->stem), *wanted = g_strdup(part->report_path);
  g_autofree char *name = g_path_get_basename(stem), *folder = g_path_get_dirname(stem);
  g_autofree char *above = g_path_get_dirname(folder);
  const char *folders[] = {folder, above, g_get_home_dir(), g_get_tmp_dir()};
  for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
    if (claim_within(part, folders[i], name)) {
      if (!part->wanted_path)
        part->wanted_path = g_steal_pointer(&wanted);
      return TRUE;
    }
  }
  set_name(part, stem);
  return wpl_error_in_file(error, WPL_ERROR_FAILED, wanted,
                           _("it can't be written there, nor in the folder above, the home folder "
                             "or the temporary one"));
}

gboolean wpl_part_file_reclaim(WplPartFile *part, const WplRecordOptions *options, const char *stem,
                               int64_t since_us, GError **error)
{
  /* The file that was left before the first packet is not known by its head. */
  g_autofree char *path = wpl_part_file_path_of(stem);
  int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (fd >= 0 && !holds_packets(fd) && flock(fd, LOCK_EX | LOCK_NB) == 0)
    g_unlink(path);
  close_fd(&fd);
  return claim(part, stem, replaceable_until(options, since_us), NULL) ||
         wpl_part_file_move_on(part, error);
}

gboolean wpl_part_file_put_back(WplPartFile *part, GError **error)
{
  g_autofree char *folder = g_path_get_dirname(part->path);
  return wpl_part_file_is_in_place(part) ||
         (g_mkdir_with_parents(folder, 0777) == 0 &&
          wpl_part_file_place(part, HEADER_SIZE, NULL)) ||
         wpl_part_file_move_on(part, error);
}

static gboolean has_subfolder(const char *folder)
{
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
      return TRUE;
  }
  return FALSE;
}

/* The program's `mkdir` would fail if the folder were made for it, and its `rm -r` if a file
 * appeared in the meantime. That can take long within a subfolder, with no sign out here. */
static gboolean can_return_unnoticed(WplPartFile *part)
{
  g_autofree char *folder = g_path_get_dirname(part->path);
  if (time_of_change(part->path) || !g_file_test(folder, G_FILE_TEST_IS_DIR))
    return FALSE;
  if (!is_file_at(part->folder_fd, AT_FDCWD, folder))
    return TRUE;
  return g_get_real_time() - time_of_change(folder) > QUIET_US && !has_subfolder(folder);
}

void wpl_part_file_tend(WplPartFile *part)
{
  part->has_recorded = TRUE;
  if (!wpl_part_file_is_in_place(part) && g_get_monotonic_time() >= part->not_before_us &&
      (has_claim(part) || can_return_unnoticed(part)) &&
      !wpl_part_file_place(part, HEADER_SIZE, NULL))
    part->not_before_us = g_get_monotonic_time() + RETRY_US;
}

gboolean wpl_part_file_claim(WplPartFile *part, const WplRecordOptions *options,
                             const WplPartSubject *subject, GError **error)
{
  g_autofree char *pattern = wpl_output_stem(options->output);
  gboolean counts = wpl_pattern_has_number(pattern),
           is_later = subject->range > 1 || subject->is_under_way;
  int64_t replaceable_us = counts ? 0 : replaceable_until(options, subject->since_us);
  for (int attempt = 0;; attempt++) {
    g_autofree char *base =
        wpl_pattern_expand(pattern, subject->host, subject->pid, attempt + 1, error);
    if (!base)
      return FALSE;
    g_autofree char *name = options->numbers_reports
                                ? g_strdup_printf("%s.%d", base, subject->range + !counts * attempt)
                                : g_strdup(base);
    g_autoptr(GError) failure = NULL;
    if (claim(part, name, replaceable_us, &failure))
      return TRUE;
    if ((counts || (is_later && !options->replace)) && attempt < MAX_NUMBER && is_taken(failure))
      continue;
    if (is_later)
      return wpl_part_file_move_on(part, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
  }
}
