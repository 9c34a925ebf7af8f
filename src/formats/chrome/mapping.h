/* What the events of a Chrome trace mean. import.c offers each to the readers of the dialects
 * (Warpline's own, Kineto's, XLA's, TensorFlow's and rocprof's), and reads what they leave by the
 * format's general rules. The same profilers also write Perfetto's format and XPlane, whose
 * importers fill in a record and call these readers too. */
#pragma once

#include "formats/chrome/record.h"
#include "formats/track-copier.h"
#include "report/vocabulary.h"

typedef enum {
  WPL_CHROME_PLAIN,
  WPL_CHROME_XLA_HOST,
  WPL_CHROME_XLA_GPU,
  WPL_CHROME_TENSORFLOW_STREAM,
  WPL_CHROME_TENSORFLOW_SUMMARY,
} WplChromeRole;

/* What the file calls a process or a thread. It gets a track only once it has an event, because
 * traces name many that have none, and GPUs pose as processes. */
typedef struct WplChromeProcess WplChromeProcess;

struct WplChromeProcess {
  int64_t number;
  char *name;
  WplTrackId track;
  GHashTable *threads; /* by the file's tid; made on demand */
  WplChromeRole role;
  int64_t device, stream;     /* where its name tells them */
  char *mark;                 /* what a merge gave all of one rank's ids or names; nullable */
  WplChromeProcess *launcher; /* of a GPU: the process that its work belongs to */
  gboolean is_launcher_known; /* from the file, rather than guessed */
  /* Of a process of the host. */
  gboolean makes_calls;
  WplChromeProcess *first_gpu;
  int64_t first_device;
};

typedef struct {
  WplChromeProcess *process;
  int64_t number;
  char *name;
  WplTrackId track;
  WplTrackId children[WPL_N_TRACK_TYPES]; /* the unnamed ones, once made */
} WplChromeThread;

typedef struct WplChromeTracks WplChromeTracks;
typedef struct WplChromePairs WplChromePairs;
typedef struct WplChromeStacks WplChromeStacks;
typedef struct WplChromeGpus WplChromeGpus;
typedef struct WplChromeOwners WplChromeOwners;
typedef struct WplChromeRocprofV3 WplChromeRocprofV3;

/* What is skipped or repaired; mapping.c has the names and messages. */
typedef enum {
  WPL_CHROME_NO_TIME,
  WPL_CHROME_NO_DURATION,
  WPL_CHROME_NO_PHASE,
  WPL_CHROME_NO_END,
  WPL_CHROME_NO_BEGINNING,
  WPL_CHROME_NO_VALUE,
  WPL_CHROME_NO_STACK,
  WPL_CHROME_ARGS_LOST,
  WPL_CHROME_LAUNCH_FLOW,
  WPL_CHROME_GPU_ANNOTATION,
  WPL_CHROME_LOOSE_SAMPLE,
  WPL_CHROME_NO_NAME,
  WPL_CHROME_REPEATED_WORK,
  WPL_CHROME_ROCPROF_FLOW,
  WPL_CHROME_ROCPROF_RECORD,
  WPL_CHROME_DATA_LOST,
  WPL_CHROME_STATE_LOST,
  WPL_CHROME_OTHER_CLOCK,
  WPL_CHROME_OTHER_MACHINE,
  WPL_CHROME_SYSTEM_PACKET,
  WPL_CHROME_END_ARGS,
  WPL_CHROME_GPU_DEPENDENCY,
  WPL_CHROME_NO_COUNTER_NAME,
  WPL_CHROME_CARRIED_VALUE,
  WPL_CHROME_REPEATED_CALL,
  WPL_CHROME_N_NOTES,
} WplChromeNote;

/* An event whose end is yet to come. */
typedef struct {
  WplTrackId track; /* 0: it is left out */
  WplEvent event;
} WplChromeBeginning;

typedef struct {
  WplWriter *writer;
  WplChromeTracks *tracks;
  WplChromePairs *pairs;
  WplChromeStacks *stacks;
  WplChromeGpus *gpus;
  WplTrackCopier *own_tracks;
  WplChromeOwners *owners;
  WplChromeRocprofV3 *rocprofv3; /* made on demand */
  gboolean is_from_rocprof;
  uint64_t gpus_with_streams; /* a bit for each of TensorFlow's */
  int64_t notes[WPL_CHROME_N_NOTES];
  int64_t unknown_phases[128];
  int64_t n_events_read, n_strangers; /* objects with a phase, and without */
  int64_t rank;                       /* -1 where unknown */
  gboolean has_origin;
  gboolean shares_gpus;          /* its processes all mean the same GPU by the same number */
  WplChromeBeginning *beginning; /* if set, it takes the event in place of the writer */
} WplChromeImport;

/* mapping.c */
/* Times past the year 2001 count from 1970; no machine has been up for so long. */
#define WPL_CHROME_EARLIEST_DATE INT64_C(1000000000000000000)

void wpl_chrome_mapping_init(WplChromeImport *import, const char *path, WplWriter *writer);
/* `source` is the report's WPL_INFO_SOURCE. */
gboolean wpl_chrome_mapping_finish(WplChromeImport *import, const char *path, const char *source,
                                   GError **error);
void wpl_chrome_mapping_clear(WplChromeImport *import);
/* The one way by which a reader's slice reaches the writer. */
void wpl_chrome_write(WplChromeImport *import, WplTrackId track, const WplEvent *event);
WplTrackId wpl_chrome_counter_track(WplChromeImport *import, WplTrackId parent, const char *name);
/* Leaves out, and counts, a value that is not finite. */
void wpl_chrome_add_value(WplChromeImport *import, WplTrackId track, int64_t time, double value);
/* A call to CUDA or HIP on the record's thread, by any of their names. */
void wpl_chrome_add_call(WplChromeImport *import, WplChromeRecord *record, const char *name,
                         WplEvent *event);

/* import-tracks.c */
#define WPL_CHROME_MAX_THREADS 250000 /* and processes */
#define WPL_CHROME_MAX_NAME_BYTES 256 /* of a track */

WplChromeTracks *wpl_chrome_tracks_new(WplWriter *writer);
void wpl_chrome_tracks_free(WplChromeTracks *tracks);
gboolean wpl_chrome_tracks_overflowed(const WplChromeTracks *tracks);
void wpl_chrome_set_name(char **field, const char *name);
WplChromeProcess *wpl_chrome_process(WplChromeTracks *tracks, const WplChromeRecord *record);
WplChromeThread *wpl_chrome_thread(WplChromeTracks *tracks, const WplChromeRecord *record);
WplChromeThread *wpl_chrome_thread_by_ids(WplChromeTracks *tracks, const char *pid,
                                          const char *tid);
WplTrackId wpl_chrome_process_track(WplChromeTracks *tracks, WplChromeProcess *process);
/* The thread's child of that type and name. */
WplTrackId wpl_chrome_thread_track(WplChromeTracks *tracks, WplChromeThread *thread,
                                   WplTrackType type, const char *name);
/* The group for what belongs to the whole trace, and its unnamed track of a type. */
WplTrackId wpl_chrome_whole_trace(WplChromeTracks *tracks);
WplTrackId wpl_chrome_global_track(WplChromeTracks *tracks, WplTrackType type);
/* Gives the tracks their names, and the processes `rank` unless it is negative. */
void wpl_chrome_tracks_finish(WplChromeTracks *tracks, int64_t rank);

/* import-pairs.c: slices that come as a beginning and an end. */
typedef enum {
  WPL_CHROME_BEGINS,
  WPL_CHROME_ENDS_LAST,  /* the innermost that is open under its key */
  WPL_CHROME_ENDS_NAMED, /* the innermost with its label too */
} WplChromeEdge;

WplChromePairs *wpl_chrome_pairs_new(void);
void wpl_chrome_pairs_free(WplChromePairs *pairs);
void wpl_chrome_pairs_add(WplChromeImport *import, WplChromeRecord *record, WplChromeEdge edge,
                          uint64_t key, WplTrackId track, WplLabelId label, int64_t time);
void wpl_chrome_pairs_finish(WplChromeImport *import);

/* import-stacks.c */
WplChromeStacks *wpl_chrome_stacks_new(void);
void wpl_chrome_stacks_free(WplChromeStacks *stacks);
void wpl_chrome_read_frame(WplChromeImport *import, WplChromeRecord *record);
/* Completes `event` with the record's arguments and stack, and writes it. */
void wpl_chrome_add(WplChromeImport *import, WplChromeRecord *record, WplTrackId track,
                    const WplLabel *label, WplEvent *event);
void wpl_chrome_stacks_finish(WplChromeImport *import);

/* import-gpus.c */
#define WPL_CHROME_MAX_DEVICES 1024     /* that have names and properties */
#define WPL_CHROME_ANY_DEVICE INT64_MIN /* the first that has other work */

typedef struct {
  WplChromeProcess *gpu; /* the file's stand-in for it */
  int64_t device, context, stream;
} WplChromeStream;

typedef struct {
  const char *member, *key; /* the file's name for a GPU's property, and the report's */
} WplChromeProperty;

WplChromeGpus *wpl_chrome_gpus_new(void);
void wpl_chrome_gpus_free(WplChromeGpus *gpus);
/* `properties` ends with one that has no member. */
void wpl_chrome_copy_properties(WplChromeArgs *members, const WplChromeProperty *properties,
                                WplChromeArgs *args);
/* `name` and `properties` are nullable. */
void wpl_chrome_describe_gpu(WplChromeImport *import, int64_t id, const char *name,
                             const WplChromeArgs *properties);
void wpl_chrome_read_device(WplChromeImport *import, WplChromeRecord *record);
/* The GPU that `owner`, a process of the host, knows by that number. With NULL, the first such. */
WplTrackId wpl_chrome_gpu_track(WplChromeImport *import, const WplChromeProcess *owner,
                                int64_t device);
WplLabelId wpl_chrome_kernel_label(WplChromeImport *import, const char *name);
/* From any producer's name for it: "Memcpy HtoD", "MemcpyH2D", "CopyHostToDevice". */
WplCopyKind wpl_chrome_copy_kind(const char *name);
WplLabelId wpl_chrome_copy_label(WplChromeImport *import, const char *name);
WplLabelId wpl_chrome_memset_label(WplChromeImport *import);
/* Adds "1,2,3" as the three arguments whose keys are `keys`. */
gboolean wpl_chrome_add_dimensions(WplChromeArgs *args, const char *const keys[3],
                                   const char *text);
/* Writes a labelled event to a STREAM or SYNC track, with the record's arguments. */
void wpl_chrome_add_to_gpu(WplChromeImport *import, WplChromeRecord *record, WplChromeStream stream,
                           WplTrackType type, WplEvent *event);
/* The same for a trace of one program in which several processes stand in for each GPU. */
void wpl_chrome_add_to_shared_gpu(WplChromeImport *import, WplChromeRecord *record, int64_t device,
                                  int64_t stream, WplEvent *event);
void wpl_chrome_gpus_finish(WplChromeImport *import);

/* import-owners.c */
WplChromeOwners *wpl_chrome_owners_new(void);
void wpl_chrome_owners_free(WplChromeOwners *owners);
/* The process runs a framework; or, with a correlation id, calls the GPU. */
void wpl_chrome_note_host(WplChromeOwners *owners, WplChromeProcess *process, uint64_t correlation);
/* With `may_wait`, NULL if later events may tell better. */
WplChromeProcess *wpl_chrome_find_owner(WplChromeOwners *owners, WplChromeStream stream,
                                        uint64_t correlation, gboolean may_wait);

extern const char *const wpl_chrome_grid_keys[3];
extern const char *const wpl_chrome_block_keys[3];

/* The dialects. `event` has its times. Each returns FALSE for an event that is not its own. */
gboolean wpl_chrome_read_kineto(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
gboolean wpl_chrome_read_xla(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
gboolean wpl_chrome_read_tensorflow(WplChromeImport *import, WplChromeRecord *record,
                                    WplEvent *event);
gboolean wpl_chrome_read_rocprof(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
gboolean wpl_chrome_read_own(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
gboolean wpl_chrome_note_tensorflow_process(WplChromeImport *import, WplChromeProcess *process);
void wpl_chrome_add_rocprof_call(WplChromeImport *import, WplChromeRecord *record, const char *name,
                                 gboolean is_range, WplEvent *event);
void wpl_chrome_read_rocprofv3(WplChromeImport *import, WplChromeRecord *record);
void wpl_chrome_rocprofv3_free(WplChromeRocprofV3 *state);
void wpl_chrome_note_xla_process(WplChromeImport *import, WplChromeProcess *process);
gboolean wpl_chrome_is_api_name(const char *name);
void wpl_chrome_read_own_track(WplChromeImport *import, WplChromeRecord *record);

/* import-phases.c: by the format's general rules. */
void wpl_chrome_read_plain(WplChromeImport *import, WplChromeRecord *record, WplEvent *event);
void wpl_chrome_add_flow(WplChromeImport *import, WplChromeRecord *record, WplFlowPhase phase,
                         uint64_t id, int64_t time);

/* The counter, under a GPU, of what a framework's allocator has handed out. */
#define WPL_CHROME_TENSOR_MEMORY "Memory in tensors"

/* The name of the SLICES track that holds Python's calls. */
#define WPL_CHROME_PYTHON_TRACK "Python"
