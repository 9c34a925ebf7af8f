/* libarchive does the unpacking. It is fed through zlib, which passes other data on unchanged,
 * because its own gzip filter ignores the checksum and drops the last block before a cut. */
#include "formats/files/packed.h"

#include "base/error.h"
#include "base/i18n.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gstdio.h>
#include <zlib.h>

#define BLOCK_BYTES (256 << 10)
/* Real traces unpack to about 15 times their size. */
#define MAX_EXPANSION 250
#define FREE_EXPANSION_BYTES (128 << 20)

struct WplPacked {
  char *path;
  gzFile file;
  struct archive *archive;
  int64_t file_size, allowance;
  int64_t n_bytes_read;
  WplPackedState state;
  gboolean has_ended;
  gboolean is_too_large;
  int disk_error;
  uint8_t block[BLOCK_BYTES];
};

gboolean wpl_packed_may_begin_with(const char *head, size_t size)
{
  static const struct {
    size_t offset;
    const char *magic;
  } signatures[] = {
      {0, "\x1f\x8b"}, {0, "\x28\xb5\x2f\xfd"}, {1, "\x2a\x4d\x18"}, {0, "\3757zXZ"},
      {0, "BZh"},      {0, "\x04\x22\x4d\x18"}, {0, "PK\3\4"},       {257, "ustar"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
    size_t length = strlen(signatures[i].magic);
    if (signatures[i].offset + length <= size &&
        memcmp(head + signatures[i].offset, signatures[i].magic, length) == 0)
      return TRUE;
  }
  return FALSE;
}

static gboolean is_within_limit(WplPacked *packed)
{
  /* Members that are passed over are unpacked too, and holes in a sparse one never were packed. */
  int64_t n_bytes = MAX(archive_filter_bytes(packed->archive, 0), packed->n_bytes_read);
  packed->is_too_large |= n_bytes > packed->allowance + MAX_EXPANSION * gzoffset(packed->file);
  return !packed->is_too_large;
}

static la_ssize_t feed(struct archive *archive, void *user_data, const void **bytes)
{
  WplPacked *packed = user_data;
  *bytes = packed->block;
  if (!is_within_limit(packed))
    return 0;
  int size = gzread(packed->file, packed->block, BLOCK_BYTES), code = errno, status;
  gzerror(packed->file, &status);
  if (status == Z_ERRNO || status == Z_MEM_ERROR)
    packed->disk_error = status == Z_ERRNO ? code : ENOMEM;
  else if (status != Z_OK)
    packed->state = status == Z_BUF_ERROR ? WPL_PACKED_CUT : WPL_PACKED_DAMAGED;
  return MAX(size, 0);
}

static void stop_at_damage(WplPacked *packed)
{
  packed->has_ended = TRUE;
  if (packed->state == WPL_PACKED_SOUND)
    packed->state = WPL_PACKED_DAMAGED;
}

WplPacked *wpl_packed_open(const char *path, GError **error)
{
  GStatBuf status;
  gzFile file = g_stat(path, &status) == 0 ? gzopen(path, "rbe") : NULL;
  if (!file) {
    wpl_error_from_errno(error, errno, path);
    return NULL;
  }
  gzbuffer(file, BLOCK_BYTES / 2);
  WplPacked *packed = g_new0(WplPacked, 1);
  packed->path = g_strdup(path);
  packed->file = file;
  packed->file_size = status.st_size;
  packed->allowance = FREE_EXPANSION_BYTES;
  struct archive *archive = packed->archive = archive_read_new();
  /* Some of the other filters start programs. */
  archive_read_support_filter_zstd(archive);
  archive_read_support_filter_xz(archive);
  archive_read_support_filter_bzip2(archive);
  archive_read_support_filter_lz4(archive);
  archive_read_support_format_tar(archive);
  archive_read_support_format_zip_streamable(archive);
  archive_read_support_format_raw(archive);
  archive_read_support_format_empty(archive);
  if (archive_read_open(archive, packed, NULL, feed, NULL) != ARCHIVE_OK)
    stop_at_damage(packed);
  return packed;
}

void wpl_packed_free(WplPacked *packed)
{
  archive_read_free(packed->archive);
  gzclose(packed->file);
  g_free(packed->path);
  g_free(packed);
}

void wpl_packed_count(WplPacked *packed, size_t n_bytes)
{
  packed->n_bytes_read += (int64_t)n_bytes;
  is_within_limit(packed);
}

void wpl_packed_drop_allowance(WplPacked *packed)
{
  packed->allowance = BLOCK_BYTES;
}

gboolean wpl_packed_next(WplPacked *packed, const char **name)
{
  while (!packed->has_ended && is_within_limit(packed)) {
    struct archive_entry *entry;
    int status = archive_read_next_header(packed->archive, &entry);
    if (status == ARCHIVE_EOF) {
      /* The checksum of a gzipped archive lies past its last member. */
      const void *rest;
      while (feed(packed->archive, packed, &rest) > 0)
        packed->n_bytes_read += BLOCK_BYTES;
      packed->has_ended = TRUE;
    } else if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      stop_at_damage(packed);
    } else if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry)) {
      const char *own_name = archive_entry_pathname(entry);
      *name = archive_format(packed->archive) == ARCHIVE_FORMAT_RAW ? NULL
              : own_name                                            ? own_name
                                                                    : "";
      return TRUE;
    }
  }
  return FALSE;
}

size_t wpl_packed_read(WplPacked *packed, void *buffer, size_t size)
{
  /* A call that meets damage loses what it had gathered, so each asks for little. */
  const size_t step = 32 << 10;
  size_t done = 0;
  while (done < size && !packed->has_ended && is_within_limit(packed)) {
    la_ssize_t got =
        archive_read_data(packed->archive, (char *)buffer + done, MIN(size - done, step));
    if (got < 0)
      stop_at_damage(packed);
    if (got <= 0)
      break;
    done += (size_t)got;
    packed->n_bytes_read += got;
  }
  return done;
}

WplPackedState wpl_packed_state(const WplPacked *packed)
{
  return packed->state;
}

const char *wpl_packed_trouble(WplPacked *packed)
{
  const char *words = archive_error_string(packed->archive);
  return words ? words : "gzip";
}

double wpl_packed_fraction(const WplPacked *packed)
{
  return (double)gzoffset(packed->file) / (double)MAX(packed->file_size, 1);
}

gboolean wpl_packed_check(const WplPacked *packed, GError **error)
{
  if (packed->disk_error)
    return wpl_error_from_errno(error, packed->disk_error, packed->path);
  if (packed->is_too_large)
    return wpl_error_in_file(error, WPL_ERROR_LIMIT, packed->path,
                             _("it unpacks to more than %d times its size; if it really is a "
                               "trace, unpack it first"),
                             MAX_EXPANSION);
  return TRUE;
}
