/* Reads a file through whatever compresses or archives it. A plain file reads as it is. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct WplPacked WplPacked;

/* NULL only if the file can't be read at all. Damage ends the data, and wpl_packed_state() says so.
 */
WplPacked *wpl_packed_open(const char *path, GError **error);
void wpl_packed_free(WplPacked *packed);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplPacked, wpl_packed_free)

/* Moves to the next regular file; FALSE after the last. What is not an archive has one, whose
 * `name` is NULL. A name is the archive's own, unchecked, and lives until the next call. */
gboolean wpl_packed_next(WplPacked *packed, const char **name);

/* Fills `buffer` from the present file. Less than `size` means its end. */
size_t wpl_packed_read(WplPacked *packed, void *buffer, size_t size);

typedef enum {
  WPL_PACKED_SOUND,
  WPL_PACKED_CUT,
  WPL_PACKED_DAMAGED,
} WplPackedState;

/* Of what was read so far. A checksum is met only at the end. */
WplPackedState wpl_packed_state(const WplPacked *packed);
const char *wpl_packed_trouble(WplPacked *packed); /* the library's words; never NULL */

/* How much of the file on disk was read, from 0 to 1. */
double wpl_packed_fraction(const WplPacked *packed);

/* Fails if the disk did, or if the file has unpacked to more than its size makes credible. Reading
 * has stopped then. */
gboolean wpl_packed_check(const WplPacked *packed, GError **error);

/* Counts what a reader has unpacked from the file's contents, as far as that limit goes. */
void wpl_packed_count(WplPacked *packed, size_t n_bytes);

/* For a file that was itself unpacked: it gets no allowance beyond a multiple of its size. */
void wpl_packed_drop_allowance(WplPacked *packed);

/* Whether a file whose first `size` bytes are `head` is compressed or an archive. */
gboolean wpl_packed_may_begin_with(const char *head, size_t size);
