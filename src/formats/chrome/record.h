/* One object of a Chrome trace, as the parser hands it over. Its text lives until the next one. */
#pragma once

#include "report/model.h"

/* Where in the file an object stood. */
typedef enum {
  WPL_CHROME_EVENT,     /* in "traceEvents" */
  WPL_CHROME_SETTING,   /* a plain value at the top, as its only argument */
  WPL_CHROME_DEVICE,    /* in "deviceProperties" */
  WPL_CHROME_JOB,       /* "distributedInfo" */
  WPL_CHROME_FRAME,     /* in "stackFrames", with its key as WPL_CHROME_ID */
  WPL_CHROME_SAMPLE,    /* in "samples" */
  WPL_CHROME_OWN_TRACK, /* in "warplineTracks" */
  WPL_CHROME_ROCPROFV3, /* in any list within "rocprofiler-sdk-tool", with its key as the category
                         */
  WPL_CHROME_OTHER,     /* never handed over */
} WplChromeSection;

typedef enum {
  WPL_CHROME_PHASE,
  WPL_CHROME_NAME,
  WPL_CHROME_CATEGORY,
  WPL_CHROME_PID,
  WPL_CHROME_TID,
  WPL_CHROME_TIME,
  WPL_CHROME_DURATION,
  WPL_CHROME_THREAD_DURATION,
  WPL_CHROME_ID,
  WPL_CHROME_ID2,
  WPL_CHROME_SCOPE,
  WPL_CHROME_STACK_FRAME,
  WPL_CHROME_BIND_ID,
  WPL_CHROME_FLOW_IN,
  WPL_CHROME_FLOW_OUT,
  WPL_CHROME_N_FIELDS,
} WplChromeField;

#define WPL_CHROME_MAX_ARGS 4096
/* Free places after the last argument, for readers that add some. */
#define WPL_CHROME_SPARE_ARGS 16

typedef struct {
  size_t n_items;
  WplArg items[WPL_CHROME_MAX_ARGS + WPL_CHROME_SPARE_ARGS];
} WplChromeArgs;

typedef struct {
  WplChromeSection section;
  /* An event's members, with numbers as they were written; NULL if absent. */
  const char *fields[WPL_CHROME_N_FIELDS];
  WplChromeArgs args;   /* the members of "args" */
  WplChromeArgs extras; /* those of an event's "warpline"; in other sections, the object's own */
  gboolean lost_args;   /* there were too many */
} WplChromeRecord;

/* It may change the record's arguments. */
typedef void (*WplChromeRecordFunc)(WplChromeRecord *record, void *user_data);

/* Records pass between threads in batches. All of a record's strings must lie in `text`. */
void wpl_chrome_record_pack(const WplChromeRecord *record, const char *text, size_t text_size,
                            GByteArray *batch);
/* The record points into the batch. Returns the distance to the next one. */
size_t wpl_chrome_record_unpack(WplChromeRecord *record, const void *bytes);

static inline gboolean wpl_chrome_holds_text(const WplArg *arg)
{
  return arg->type == WPL_ARG_TEXT || arg->type == WPL_ARG_JSON;
}

/* Adds one of the file's own arguments. It is lost if it lacks its key or text, or is one too many.
 */
static inline void wpl_chrome_record_add(WplChromeRecord *record, WplArg arg)
{
  if (arg.key && (!wpl_chrome_holds_text(&arg) || arg.text) &&
      record->args.n_items < WPL_CHROME_MAX_ARGS)
    record->args.items[record->args.n_items++] = (WplArg){arg.key, arg.type, {arg.integer}};
  else
    record->lost_args = TRUE;
}

/* "" if it is absent. */
static inline const char *wpl_chrome_field(const WplChromeRecord *record, WplChromeField field)
{
  return record->fields[field] ? record->fields[field] : "";
}

WplArg *wpl_chrome_args_find(WplChromeArgs *args, const char *key);     /* NULL if absent */
const char *wpl_chrome_args_text(WplChromeArgs *args, const char *key); /* NULL unless it is text */
/* Digits in quotes count as a number. */
int64_t wpl_chrome_args_int(WplChromeArgs *args, const char *key, int64_t fallback);
/* The same, and removes the argument. */
int64_t wpl_chrome_args_take_int(WplChromeArgs *args, const char *key, int64_t fallback);
void wpl_chrome_args_remove(WplChromeArgs *args, const WplArg *arg);
void wpl_chrome_args_add(WplChromeArgs *args, WplArg arg);
void wpl_chrome_args_rename(WplChromeArgs *args, const char *old_key, const char *key);
/* FALSE unless it is a finite number, or the text of one. */
gboolean wpl_chrome_arg_number(const WplArg *arg, double *value);

/* A JSON number as the narrowest type that holds it. `digits` must outlive the result. */
WplArg wpl_chrome_number(const char *key, const char *digits);

/* Reads microseconds, such as "1712867402348628.125" or "1e3", without passing through a double.
 * Start and end are each rounded to the nanosecond last, so that what nests in the file nests in
 * the report. `duration` is nullable. FALSE if either is no number, or out of range. */
gboolean wpl_chrome_parse_span(const char *time, const char *duration, int64_t *start,
                               int64_t *end);
