#pragma once

#include "record/builder.h"
#include "record/channel.h"
#include "record/recorder.h"

struct WplRecorder {
  WplRecordOptions *options;
  WplRecordOptions *start_options; /* of the last start; NULL before there was one */
  WplTransport *transport;
  WplChannel *channel; /* NULL once the agent has gone */
  WplRecorderHandlers handlers;
  void *data;

  WplRecorderProgress progress;
  char *host;
  int n_ranges;        /* that have begun since the last start */
  WplBuilder *builder; /* of the capture that is under way or awaited */
  int n_building;
  gboolean is_starting, is_stopping, is_cancelled, is_shutting_down;
  int64_t keep;
  int64_t since_us; /* as in WplPartSubject */

  /* Of a watch. Its `builder` is a moment's while `is_saving`. */
  WplPartFile *watch_name; /* claims that of the last report; nullable */
  int n_numbered;          /* reports so far */
  int64_t moment_bytes;
  gboolean is_saving, awaits_snapshot, has_told_of_disk;

  GArray *waiters;
  char *last_path;
  GError *last_error;

  int status;
  GError *error;
};

/* As wpl_recorder_new(), but it launches nothing. */
WplRecorder *wpl_recorder_attach(WplRecordOptions *options, WplTransport *transport,
                                 const WplRecorderHandlers *handlers, void *data);
/* The same, without a channel yet. */
WplRecorder *wpl_recorder_make(WplRecordOptions *options, WplTransport *transport,
                               const WplRecorderHandlers *handlers, void *data);

const WplRecordOptions *wpl_recorder_capture_options(const WplRecorder *recorder);
void wpl_recorder_set_state(WplRecorder *recorder, WplRecorderState state);
void wpl_recorder_send_number(WplRecorder *recorder, const char *verb, const char *key,
                              int64_t value);
/* Takes `text`. */
void wpl_recorder_notice(WplRecorder *recorder, char *text);

/* Claims the name of the next report. */
gboolean wpl_recorder_prepare_report(WplRecorder *recorder, const WplRecordOptions *options,
                                     GError **error);
void wpl_recorder_drop_report(WplRecorder *recorder);
gboolean wpl_recorder_send_start(WplRecorder *recorder, const WplRecordOptions *options,
                                 GError **error);

/* Takes `error`. The program runs on, untraced. */
void wpl_recorder_give_up(WplRecorder *recorder, GError *error);
/* Finishes the report that is under way, if there is one. */
void wpl_recorder_end_capture(WplRecorder *recorder);

/* recorder-watch.c */
/* Claims the name, and sends the "watch" message. */
gboolean wpl_recorder_begin_watch(WplRecorder *recorder, GError **error);
void wpl_recorder_release_watch_name(WplRecorder *recorder);
void wpl_recorder_on_watching(WplRecorder *recorder, const WplPacket *message);
void wpl_recorder_on_moment(WplRecorder *recorder, const WplPacket *message);
void wpl_recorder_on_moment_ended(WplRecorder *recorder, const WplPacket *message);

void wpl_recorder_wake_waiters(WplRecorder *recorder);
