/* Summaries of a job's files, as they are kept in the cache and sent between machines. A bundle is
 * a run of frames, so two bundles joined are one. A frame is a letter, a size of 8 bytes with the
 * lowest first, and that many bytes. src/python/warpline/_dask.py writes frames too. */
#pragma once

#include "diagnosis/job/job.h"
#include "formats/sources.h"

typedef enum {
  WPL_FRAME_FILE = 'N', /* the name of the file that the next ones are about */
  WPL_FRAME_SUMMARY = 'S',
  WPL_FRAME_FAILURE = 'F', /* "FILE: cause" */
} WplFrameSort;

typedef struct {
  GPtrArray *summaries, *failures;
} WplBundle;

void wpl_bundle_free(WplBundle *bundle);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplBundle, wpl_bundle_free)

/* Summarizes each file by itself, on all cores, unless the cache has its summary. `sources` is from
 * wpl_sources_find_readable(). Fails only when cancelled. */
WplBundle *wpl_bundle_of_sources(const WplSources *sources, const WplProgress *progress,
                                 GError **error);

/* Write errors stay on the FILE, for ferror(). */
void wpl_bundle_write(const WplBundle *bundle, FILE *out);
/* A summary that can't be read becomes a failure. NULL if the frames themselves are broken. */
WplBundle *wpl_bundle_read(FILE *in);

/* Empties the bundle. With no summary in it, the error is its first failure. */
WplJob *wpl_bundle_merge(WplBundle *bundle, GError **error);
