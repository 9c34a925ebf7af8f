#include "formats/files/unpack.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/cache.h"
#include "formats/files/packed.h"
#include "formats/importer.h"
#include "formats/sources.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>

#define BLOCK_BYTES (256 << 10)
#define MAX_MEMBERS 100000
#define MAX_FOLDER_DEPTH 64
#define WAIT_MS 100

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

WplPacking wpl_packing_of(const char *path)
{
  char head[WPL_HEAD_BYTES] = "";
  if (!wpl_importer_read_head(path, head, NULL) || !wpl_packed_may_begin_with(head, sizeof head))
    return WPL_PACKING_NONE;
  g_autoptr(WplPacked) packed = wpl_packed_open(path, NULL);
  const char *name;
  if (!packed || !wpl_packed_next(packed, &name))
    return WPL_PACKING_NONE;
  if (name)
    return WPL_PACKING_ARCHIVE;
  memset(head, 0, sizeof head);
  wpl_packed_read(packed, head, sizeof head - 1);
  return wpl_importer_knows(head) && !wpl_importer_streaming(head) ? WPL_PACKING_COMPRESSED
                                                                   : WPL_PACKING_NONE;
}

/* NULL for a member that is hidden, as those of macOS's "._NAME" are. */
static char *place_member(const char *folder, const char *name)
{
  g_auto(GStrv) steps = g_strsplit(name, "/", -1);
  g_autoptr(GString) path = g_string_new(folder);
  int depth = 0;
  for (char **step = steps; *step; step++) {
    if (!step[1] && (**step == '.' || **step == '\0'))
      return NULL;
    if (**step && !g_str_equal(*step, ".") && !g_str_equal(*step, "..") &&
        (depth++ < MAX_FOLDER_DEPTH || !step[1]))
      g_string_append_printf(path, "/%s", *step + strspn(*step, "."));
  }
  return g_string_free(g_steal_pointer(&path), FALSE);
}

static gboolean save_member(WplPacked *packed, const char *target, char *block,
                            const WplProgress *progress, GError **error)
{
  memset(block, 0, WPL_HEAD_BYTES);
  size_t size = wpl_packed_read(packed, block, WPL_HEAD_BYTES - 1);
  if (!wpl_importer_knows(block) && !wpl_source_is_named_as_trace(target) &&
      !g_str_has_suffix(target, "-wal"))
    return TRUE;
  g_autofree char *folder = g_path_get_dirname(target);
  g_autoptr(FILE) file = g_mkdir_with_parents(folder, 0700) == 0 ? fopen(target, "wbe") : NULL;
  for (; file && size > 0; size = wpl_packed_read(packed, block, BLOCK_BYTES)) {
    if (fwrite(block, 1, size, file) != size)
      return wpl_error_from_errno(error, errno, target);
    if (!wpl_progress_step(progress, _("Unpacking"), wpl_packed_fraction(packed), error))
      return FALSE;
  }
  return (file && fflush(file) == 0) || wpl_error_from_errno(error, errno, target);
}

gboolean wpl_unpack(const char *path, const char *folder, const WplProgress *progress,
                    GError **error)
{
  g_autoptr(WplPacked) packed = wpl_packed_open(path, error);
  if (!packed)
    return FALSE;
  if (wpl_cache_holds_unpacked(path))
    wpl_packed_drop_allowance(packed);
  g_autofree char *block = g_malloc(BLOCK_BYTES);
  g_autofree char *stem = wpl_source_stem(path);
  int n_members = 0;
  for (const char *name; wpl_packed_next(packed, &name);) {
    if (++n_members > MAX_MEMBERS)
      return wpl_error_in_file(error, WPL_ERROR_LIMIT, path, _("it holds more than %d files"),
                               MAX_MEMBERS);
    /* The name may hold the rank. */
    g_autofree char *own_name = name ? g_strdup(name) : g_strconcat("_", stem, NULL);
    g_autofree char *target = place_member(folder, own_name);
    if (target && !save_member(packed, target, block, progress, error))
      return FALSE;
  }
  if (!wpl_packed_check(packed, error))
    return FALSE;
  /* Whole ranks may be missing, of which nothing else would tell. */
  return wpl_packed_state(packed) == WPL_PACKED_SOUND ||
         wpl_error_in_file(error, WPL_ERROR_DAMAGED, path,
                           _("the compressed data is damaged or cut short (%s)"),
                           wpl_packed_trouble(packed));
}

gboolean wpl_unpack_standard_input(const char *path, const WplProgress *progress, GError **error)
{
  if (isatty(STDIN_FILENO))
    return wpl_error_in_file(error, WPL_ERROR_USAGE, "-", _("standard input is a terminal"));
  g_autoptr(FILE) file = fopen(path, "wbe");
  g_autofree char *block = g_malloc(BLOCK_BYTES);
  while (file) {
    if (!wpl_progress_step(progress, _("Reading"), 0, error))
      return FALSE;
    /* Waiting in short steps lets Ctrl+C through. */
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, WAIT_MS) <= 0)
      continue;
    ssize_t size = read(STDIN_FILENO, block, BLOCK_BYTES);
    if (size < 0)
      return wpl_error_from_errno(error, errno, "-");
    if (size == 0 && fflush(file) == 0)
      return TRUE;
    if (size == 0 || fwrite(block, 1, (size_t)size, file) != (size_t)size)
      break;
  }
  return wpl_error_from_errno(error, errno, path);
}
