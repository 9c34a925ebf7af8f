/* NAME.warpline.part: a capture's packets, saved as they arrive, so that any kill leaves a file
 * that opens. Making it claims the report's name.
 *
 * The packets are behind `fd`, which need not be the file at `path`. An earlier capture's file
 * stays there until this one has recorded something, and the program may remove or move anything.
 * part-file.c has what is in the file, and part-place.c where it is. */
#pragma once

#include "record/options.h"
#include "wire/packet.h"

typedef struct {
  char *stem; /* absolute, without a suffix */
  char *report_path, *path;
  char *wanted_path; /* of the report, if that had to take another; else NULL */
  gboolean replace;  /* the report and the exports, if they exist */
  uint32_t exports;
  int fd;
  int64_t size;
  int range;             /* as in WplPartSubject; 0 if the reports have no numbers */
  WplBuffer head;        /* the first packet: it tells captures apart, and the others need it */
  gboolean has_recorded; /* the program has run, and the capture has begun */
  gboolean has_gap;      /* packets are missing after `head` */
  /* private */
  const char *suffix; /* of the report */
  GArray *segments;
  int claim_fd; /* a locked file at `path` that is to make way for `fd`, or -1 */
  int folder_fd;
  char *name; /* within `folder_fd`, wherever that has gone: where `fd` was last put */
  int64_t not_before_us;
} WplPartFile;

/* Who is being recorded, for the patterns in the name. */
typedef struct {
  const char *host;
  int pid;
  int range; /* counts from 1, where each capture range has its own report */
  /* UTC microseconds, or 0. Files written since then are a later run's, and are never replaced. */
  int64_t since_us;
  gboolean is_under_way; /* so it takes another name rather than be refused */
} WplPartSubject;

/* Fails with G_IO_ERROR_EXISTS if one of the files that the options ask for is there and may not be
 * replaced. A range after the first can't be refused any more, and takes another name. */
WplPartFile *wpl_part_file_new(const WplRecordOptions *options, const WplPartSubject *subject,
                               GError **error);

/* What is remembered of a file that was left. */
typedef struct {
  const char *stem;
  const char *spare_path; /* where there may be another link to it */
  int64_t size;
  const WplBuffer *head; /* NULL if it is not known */
  gboolean has_recorded, has_gap;
  int64_t since_us;
} WplPartMemory;

/* Continues it after its first `size` bytes; or after its head, if the file is gone. It takes
 * another name if a later run has taken its own. */
WplPartFile *wpl_part_file_reopen(const WplRecordOptions *options, const WplPartMemory *memory,
                                  GError **error);
void wpl_part_file_free(WplPartFile *part, gboolean remove);

gboolean wpl_part_file_append(WplPartFile *part, const WplPacket *packet, GError **error);

/* Notes that a segment begins here, at `time`. Once those that lie wholly more than `keep` before
 * it are most of the file, the file is replaced by one without them, and `size` changes. */
gboolean wpl_part_file_begin_segment(WplPartFile *part, int64_t time, int64_t keep, GError **error);

gboolean wpl_part_file_is_in_place(const WplPartFile *part);
/* An earlier run's file that this capture is to replace, or NULL. The caller frees it. */
char *wpl_part_file_find_earlier(const WplPartFile *part);

/* To be called again and again once something is recorded. Puts the file in its place, if that
 * can't get in the program's way. */
void wpl_part_file_tend(WplPartFile *part);
/* Puts it in its place at once, or else where wpl_part_file_move_on() does. */
gboolean wpl_part_file_put_back(WplPartFile *part, GError **error);
/* Gives it, and so the report, a free name in the nearest folder that can be written. */
gboolean wpl_part_file_move_on(WplPartFile *part, GError **error);
