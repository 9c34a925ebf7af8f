/* What the record dialog holds, and its way to and from the words of `warpline profile`. Those
 * words, each option as "--name=value", then "--" and the command, are what is run and stored. */
#pragma once

#include "wire/arena.h"

#include <glib.h>

typedef enum {
  WPL_SETUP_HOST, /* NULL for this computer */
  WPL_SETUP_SSH_OPTIONS,
  WPL_SETUP_FOLDER,
  WPL_SETUP_VARIABLES,
  WPL_SETUP_DELAY,
  WPL_SETUP_DURATION,
  WPL_SETUP_KEEP_LAST,
  WPL_SETUP_NVTX_RANGE,
  WPL_SETUP_WATCH_TRIGGERS,
  WPL_SETUP_OUTPUT,
  WPL_SETUP_MORE, /* the options that have no control of their own */
  WPL_SETUP_COMMAND,
  WPL_SETUP_N_TEXTS,
} WplSetupText;

typedef enum {
  WPL_SETUP_CUDA,
  WPL_SETUP_NVTX,
  WPL_SETUP_OS_CALLS,
  WPL_SETUP_MPI,
  WPL_SETUP_SAMPLES,
  WPL_SETUP_THREAD_STATES,
  WPL_SETUP_COUNTERS,
  WPL_SETUP_CALL_STACKS,
  WPL_SETUP_MEMORY,
  WPL_SETUP_GPU_METRICS,
  WPL_SETUP_CPU_COUNTERS,
  WPL_SETUP_PROFILE_MODE,
  WPL_SETUP_WATCH_MODE,
  WPL_SETUP_PAUSED,
  WPL_SETUP_N_SWITCHES,
} WplSetupSwitch;

#define WPL_SETUP_BIT(name) (1U << WPL_SETUP_##name)
#define WPL_SETUP_STANDARD ((WPL_SETUP_BIT(CALL_STACKS) - 1) & ~WPL_SETUP_BIT(MPI))

typedef struct {
  char *texts[WPL_SETUP_N_TEXTS]; /* as typed; NULL is empty */
  uint32_t switches;              /* a bit for each WplSetupSwitch that is on */
  WplTrigger trigger;
} WplSetup;

void wpl_setup_clear(WplSetup *setup);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WplSetup, wpl_setup_clear)

WplSetup wpl_setup_from_words(const char *const *words);
/* Fails where `warpline profile` would refuse them. */
GStrv wpl_setup_to_words(const WplSetup *setup, GError **error);

/* Splits a field as a shell would. An error names the field by `title`. */
GStrv wpl_setup_split(const char *text, const char *title, GError **error);

/* Where reports go unless the user names another place. The caller frees these. */
char *wpl_setup_reports_folder(void);
/* What a run is called: "train" for "python3 train.py". */
char *wpl_setup_name(const char *command);
