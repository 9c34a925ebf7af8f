#include "formats/importer.h"

#include "base/error.h"
#include "base/i18n.h"
#include "formats/chrome/import.h"
#include "formats/files/packed.h"
#include "formats/nsys/import.h"
#include "formats/perfetto/import.h"
#include "formats/sources.h"
#include "formats/wire/reader.h"
#include "formats/xplane/import.h"
#include "report/report.h"
#include "report/vocabulary.h"
#include "semantics/lost-launches.h"
#include "semantics/watched.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#define SQLITE_MAGIC "SQLite format 3"
#define SQLITE_APPLICATION_ID_AT 68

typedef struct {
  const char *magic;
  WplImportFunc import;
  const char *refusal; /* where there is no importer */
} Signature;

static const Signature signatures[] = {
    {SQLITE_MAGIC, wpl_nsys_import},
    {"NVIDIA Tegra Profiler Report", wpl_nsys_import_report},
    {WPL_WIRE_MAGIC, wpl_wire_import},
    {"\xff\xfe", NULL, N_("this is UTF-16 text; save it as UTF-8")},
    {"\xfe\xff", NULL, N_("this is UTF-16 text; save it as UTF-8")},
    {"version https://git-lfs", NULL, N_("this is only a Git LFS pointer; run `git lfs pull`")},
};

gboolean wpl_importer_read_head(const char *path, char head[WPL_HEAD_BYTES], GError **error)
{
  /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
  int fd = g_open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
  if (fd < 0)
    return wpl_error_from_errno(error, errno, path);
  struct stat status;
  gboolean is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  ssize_t size = is_file ? read(fd, head, WPL_HEAD_BYTES - 1) : 0;
  int code = errno;
  close(fd);
  if (size < 0)
    return wpl_error_from_errno(error, code, path);
  if (!is_file)
    return wpl_error_in_file(error, WPL_ERROR_FOREIGN, path, _("this is not a regular file"));
  if (size == 0)
    return wpl_error_in_file(error, WPL_ERROR_FOREIGN, path, _("the file is empty"));
  return TRUE;
}

static gboolean is_own_report(const char *head)
{
  uint32_t id;
  memcpy(&id, head + SQLITE_APPLICATION_ID_AT, sizeof id);
  return g_str_equal(head, SQLITE_MAGIC) && GUINT32_FROM_BE(id) == WPL_REPORT_APPLICATION_ID;
}

WplImportFunc wpl_importer_streaming(const char head[WPL_HEAD_BYTES])
{
  return wpl_chrome_may_begin_with(head)                         ? wpl_chrome_import
         : wpl_xplane_may_begin_with(head, WPL_HEAD_BYTES - 1)   ? wpl_xplane_import
         : wpl_perfetto_may_begin_with(head, WPL_HEAD_BYTES - 1) ? wpl_perfetto_import
                                                                 : NULL;
}

static void unpack_head(const char *path, char head[WPL_HEAD_BYTES])
{
  g_autoptr(WplPacked) packed = wpl_packed_open(path, NULL);
  const char *member;
  memset(head, 0, WPL_HEAD_BYTES);
  if (packed && wpl_packed_next(packed, &member))
    wpl_packed_read(packed, head, WPL_HEAD_BYTES - 1);
}

/* Protobuf has no signature. Where the first bytes tell nothing, the name does, and the importer
 * then reads the file or says what is wrong with it. */
static WplImportFunc find_by_name(const char *path)
{
  g_autofree char *name = g_path_get_basename(path);
  return strstr(name, ".xplane.pb")                                    ? wpl_xplane_import
         : strstr(name, ".pftrace") || strstr(name, ".perfetto-trace") ? wpl_perfetto_import
                                                                       : NULL;
}

gboolean wpl_importer_knows(const char head[WPL_HEAD_BYTES])
{
  for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
    if (g_str_has_prefix(head, signatures[i].magic))
      return TRUE;
  return wpl_importer_streaming(head) || wpl_packed_may_begin_with(head, WPL_HEAD_BYTES);
}

gboolean wpl_importer_find(const char *path, WplImportFunc *import, GError **error)
{
  char head[WPL_HEAD_BYTES] = "";
  *import = NULL;
  if (!wpl_importer_read_head(path, head, error))
    return FALSE;
  if (is_own_report(head))
    return TRUE;
  for (const Signature *known = signatures; known < signatures + G_N_ELEMENTS(signatures);
       known++) {
    if (!g_str_has_prefix(head, known->magic))
      continue;
    *import = known->import;
    return *import || wpl_error_in_file(error, WPL_ERROR_FOREIGN, path, "%s", _(known->refusal));
  }
  gboolean is_packed = wpl_packed_may_begin_with(head, WPL_HEAD_BYTES);
  if (is_packed)
    unpack_head(path, head);
  *import = wpl_importer_streaming(head);
  if (!*import && wpl_source_is_named_as_trace(path))
    *import = find_by_name(path);
  if (!*import && is_packed)
    *import = wpl_chrome_import;
  return *import ||
         wpl_error_in_file(error, WPL_ERROR_FOREIGN, path,
                           _("this is not a Warpline report, an Nsight Systems report or export, "
                             "a Chrome JSON trace, a Perfetto trace or an XPlane file"));
}

static void count_lost_launches(WplWriter *writer, WplReport *report)
{
  int64_t count = 0;
  /* A watch says by itself that it lacks most work. */
  if (wpl_writer_has_info(writer, WPL_WATCH_CAUSE))
    return;
  WPL_FOR_CHILDREN (process, report, 0) {
    if (process->type == WPL_TRACK_PROCESS) {
      g_autoptr(GArray) lost = wpl_find_lost_launches(report, process->id);
      count += lost->len;
    }
  }
  if (count)
    wpl_writer_diagnose(writer, WPL_SEVERITY_WARNING, WPL_DIAGNOSTIC_LOST_WORK, count,
                        N_("Kernel launches have no GPU work, so the trace is incomplete and the "
                           "GPU was busier than it shows"));
}

gboolean wpl_importer_finish(WplWriter *writer, const WplProgress *progress, GError **error)
{
  wpl_writer_set_inspector(writer, count_lost_launches);
  return wpl_writer_finish(writer, progress, error);
}

void wpl_importer_rename_in_error(GError *error, const char *path, const char *shown)
{
  g_autofree char *message = error->message;
  if (g_str_has_prefix(message, path))
    error->message = g_strconcat(shown, message + strlen(path), NULL);
  else if (g_str_has_prefix(message, shown))
    error->message = g_steal_pointer(&message);
  else /* The writer's own errors name only the target, which may lie in the cache. */
    error->message = g_strconcat(shown, ": ", message, NULL);
}

gboolean wpl_importer_run(WplImportFunc import, const char *source, const char *shown,
                          const char *target, gboolean replace, const WplProgress *progress,
                          GError **error)
{
  g_autoptr(WplWriter) writer = wpl_writer_new(target, replace, error);
  if (!writer)
    return FALSE;
  g_autofree char *absolute = g_canonicalize_filename(shown, NULL);
  GError *failure = NULL;
  if (import(source, writer, progress, &failure)) {
    wpl_writer_set_info(writer, WPL_INFO_IMPORTED_FROM, g_str_equal(shown, "-") ? shown : absolute);
    if (wpl_importer_finish(writer, progress, &failure))
      return TRUE;
  }
  wpl_importer_rename_in_error(failure, source, shown);
  g_propagate_error(error, failure);
  return FALSE;
}
