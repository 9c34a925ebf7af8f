/* The folder of converted traces and results, in the user's cache. An entry's name holds a hash of
 * its source's path and one of the source's size and times, so a changed source has no entry. */
#pragma once

#include "formats/importer.h"
#include "report/report.h"

#include <time.h>

/* Made if it is missing, for its owner alone. The caller frees it. */
char *wpl_cache_folder(GError **error);

/* A new folder there, which the caller removes and frees. */
char *wpl_cache_make_scratch(GError **error);

/* The path of the report for `source`, which is converted unless it was before. With `renew`, it is
 * converted anyway. Messages name `shown`. The caller frees it. */
char *wpl_cache_convert(WplImportFunc import, const char *source, const char *shown, gboolean renew,
                        const WplProgress *progress, GError **error);

/* The path of a folder with the traces in `archive`, which is unpacked unless it was before. The
 * caller frees it. */
char *wpl_cache_unpack(const char *archive, const WplProgress *progress, GError **error);

/* Where the summaries of the ranks in `source` are kept; NULL if they can't be. The caller frees
 * it.
 */
char *wpl_cache_summary_path(const char *source);

/* Where something that this program has worked out from `report` is kept; NULL if it can't be. The
 * entry is for these very files and what they hold, this build and this language. `what` names the
 * result, and `options` is all else that it depends on. The caller frees it. */
char *wpl_cache_result_path(const WplReport *report, const char *what, const char *options);

/* For such an entry that was just written. It is removed if the report turned out to be damaged, or
 * if it would push too much else out. */
void wpl_cache_admit_result(WplReport *report, const char *path);

/* Marks an entry as used just now. FALSE if there is none. */
gboolean wpl_cache_use(const char *path);

/* Removes what killed conversions left, and then the entries that were used longest ago, until the
 * rest fit the limit. Those in `kept`, a set of paths, stay even beyond it. */
void wpl_cache_trim(GHashTable *kept);

gboolean wpl_cache_holds_unpacked(const char *path);

/* Removes a file, or a folder with all that is in it. */
void wpl_cache_remove(const char *path);

static inline int64_t wpl_nanoseconds(struct timespec time)
{
  return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}
