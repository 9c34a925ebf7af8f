/* The records that a capture is made of, from the collector's queues to a `.part` file.
 *
 * A record is one of the structs below, followed by its texts, each ending in NUL, and padded with
 * NULs to a multiple of 8 bytes. Texts are written in full every time: that needs no shared table
 * in the target, lets a reader start at any segment, and costs nothing once compressed. Times are
 * CLOCK_MONOTONIC nanoseconds of the target's host. Numbers are little-endian.
 *
 * Stored files hold these: never change a struct or a number. Add a type instead; readers skip and
 * count the types that they don't know. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a message that the reader of the stream translates. Spelled as in GLib, so that the two
 * definitions can meet. */
#define N_(String) (String)

#define WPL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define WPL_NS_PER_MS INT64_C(1000000)
#define WPL_NS_PER_SECOND INT64_C(1000000000)

#define WPL_RECORD_ALIGNMENT 8
#define WPL_MAX_RECORD_SIZE 32000

/* Beside each: its struct, then its texts. */
typedef enum {
  /* The frame of a capture */
  WPL_RECORD_BEGIN = 1,        /* WplBeginRecord; opens every segment */
  WPL_RECORD_END = 2,          /* WplRecord; without it the capture was cut off */
  WPL_RECORD_CHECKPOINT = 3,   /* WplRecord; withdraws the provisional records so far */
  WPL_RECORD_ORIGIN = 4,       /* WplOriginRecord; whom the next records are about */
  WPL_RECORD_INFO = 5,         /* WplRecord; key, value */
  WPL_RECORD_DIAGNOSTIC = 6,   /* WplDiagnosticRecord; name, message, detail */
  WPL_RECORD_PROCESS = 7,      /* WplProcessRecord; name, job's size. The latest `start` wins. */
  WPL_RECORD_THREAD = 8,       /* WplRecord; name. The latest `start` wins. */
  WPL_RECORD_FRAME = 9,        /* WplFrameRecord; function, module, a native one's file */
  WPL_RECORD_STREAM_NAME = 10, /* WplStreamNameRecord; name. The latest `start` wins. */
  /* WplEventRecord, whose correlation is a graph's node. Its stack and arguments go to the later
   * GPU work of that node and process. */
  WPL_RECORD_GRAPH_ORIGIN = 11,

  /* What a thread did */
  WPL_RECORD_OS_CALL = 16,        /* WplCallRecord; name */
  WPL_RECORD_RUNTIME_CALL = 17,   /* WplCallRecord; CUPTI's name for it */
  WPL_RECORD_DRIVER_CALL = 18,    /* WplCallRecord; CUPTI's name for it */
  WPL_RECORD_NVTX = 19,           /* WplNvtxRecord; message, domain. Only read. */
  WPL_RECORD_OVERHEAD = 20,       /* WplRecord; name. Only read. */
  WPL_RECORD_SAMPLE = 21,         /* WplSampleRecord */
  WPL_RECORD_THREAD_STATE = 22,   /* WplThreadStateRecord */
  WPL_RECORD_COUNTER = 23,        /* WplCounterRecord; name, unit */
  WPL_RECORD_COUNTED_SAMPLE = 24, /* WplCountedSampleRecord */
  WPL_RECORD_EVENT = 25,          /* WplEventRecord; see event.h */

  /* What a GPU did. Each starts as a WplGpuHeader. */
  WPL_RECORD_GPU = 32,             /* WplGpuRecord; model, attributes */
  WPL_RECORD_KERNEL = 33,          /* WplKernelRecord; mangled name */
  WPL_RECORD_COPY = 34,            /* WplTransferRecord */
  WPL_RECORD_MEMSET = 35,          /* WplTransferRecord */
  WPL_RECORD_GRAPH = 36,           /* WplGpuHeader */
  WPL_RECORD_SYNC = 37,            /* WplSyncRecord */
  WPL_RECORD_ALLOCATION = 38,      /* WplAllocationRecord */
  WPL_RECORD_DETAILED_KERNEL = 39, /* WplDetailedKernelRecord; mangled name */
  WPL_RECORD_EVENT_WAIT = 40,      /* WplEventWaitRecord */
  WPL_RECORD_ESTIMATED_GRAPH = 41, /* WplGpuHeader; a replay, or its rest, with no measured end */

  /* These go only from the collector to the agent, so they are free to change. See arena.h. */
  WPL_RECORD_DESCRIPTION = 110,    /* WplEventRecord; see WPL_MAX_DESCRIPTIONS */
  WPL_RECORD_DESCRIBED_OPEN = 111, /* WplEventRecord; likewise */
  WPL_RECORD_EVENT_OPEN = 112,     /* WplEventRecord */
  WPL_RECORD_EVENT_CLOSE = 113,    /* WplCloseRecord */
  WPL_RECORD_EVENT_AMEND = 114,    /* WplEventRecord; a close that adds to its opening */
  WPL_RECORD_GRAPH_NODE = 115,     /* WplGraphNodeRecord */
  WPL_RECORD_CALL_SITE = 121,      /* WplCallSiteRecord; for the thread's next call */
  WPL_RECORD_TRIGGER = 122,        /* WplTriggerRecord */
  WPL_RECORD_MODULE = 123,         /* WplModuleRecord; path */
  WPL_RECORD_BACKTRACE = 124,      /* WplBacktraceRecord; for the thread's next call */
  WPL_RECORD_PYTHON_FRAME = 125,   /* WplPythonFrameRecord; function, file */
  WPL_RECORD_PYTHON_STACK = 126,   /* WplPythonStackRecord; for the thread's next call */
  WPL_RECORD_GIL_WAIT = 127,       /* WplCallRecord; the link is the holder */

  WPL_N_RECORD_TYPES = 128,
} WplRecordType;

typedef enum {
  WPL_RECORD_UNFINISHED = 1 << 0,
  /* Still open at the last checkpoint. It counts only if the stream is cut off before the finished
   * record or the next checkpoint comes. */
  WPL_RECORD_PROVISIONAL = 1 << 1,
} WplRecordFlags;

typedef struct {
  uint32_t size; /* with texts and padding */
  uint16_t type;
  uint16_t flags;
  int64_t start;
  int64_t end; /* equal to `start` for an instant */
} WplRecord;

/* `start` is the moment at which the capture began. */
typedef struct {
  WplRecord record;
  int64_t epoch_ns; /* UTC at that moment */
} WplBeginRecord;

/* In a packet it holds until the next one; in a thread's queue, for the next record only. */
typedef struct {
  WplRecord record;
  uint32_t pid, tid;
} WplOriginRecord;

typedef enum {
  WPL_WIRE_INFO,
  WPL_WIRE_WARNING,
  WPL_WIRE_ERROR,
} WplWireSeverity;

/* Replaces an earlier one with the same texts. The message is English, marked with N_(), with no
 * colon and no final period; the detail is shown after it as it is. */
typedef struct {
  WplRecord record;
  int64_t count; /* 0 for a state of affairs, as opposed to a number of mishaps */
  uint32_t severity;
  uint32_t unused;
} WplDiagnosticRecord;

typedef struct {
  WplRecord record;
  int32_t rank;         /* -1 where there is none */
  uint32_t rank_source; /* see rank.h */
} WplProcessRecord;

typedef enum {
  WPL_WIRE_FRAME_NATIVE, /* the function's name may be mangled */
  WPL_WIRE_FRAME_KERNEL,
  WPL_WIRE_FRAME_PYTHON,
  WPL_WIRE_FRAME_UNRESOLVED,
} WplWireFrameKind;

/* Ids count up from 1 in each segment. A stack is the id of its innermost frame. */
typedef struct {
  WplRecord record;
  uint32_t id, caller, line, kind;
} WplFrameRecord;

typedef struct {
  WplRecord record;
  int64_t result;
  uint32_t stack;
  uint32_t link; /* of a CUDA call, its correlation id; of a lock, the tid that held it, or 0 */
} WplCallRecord;

/* The numbers are those of the report's kinds. A reader shows one that it doesn't know as a slice.
 */
typedef enum {
  WPL_WIRE_KIND_SLICE = 0,
  WPL_WIRE_KIND_NVTX = 7,
  WPL_WIRE_KIND_OPERATOR = 8,
  WPL_WIRE_KIND_LIBRARY = 10, /* a call to the library that the domain names */
  WPL_WIRE_KIND_OVERHEAD = 15,
} WplWireKind;

typedef enum {
  WPL_STYLE_NESTED, /* within its thread */
  WPL_STYLE_FREE,   /* may overlap others, and end in another thread */
  WPL_STYLE_INSTANT,
} WplEventStyle;

/* A close ends the innermost span of its thread that has its key. NVTX has the keys below
 * WPL_KEY_OF_KIND(1), and other sources can use their kind's for all that they nest. A free span's
 * key has the top bit set, and is unique in the capture. */
#define WPL_KEY_OF_KIND(kind) ((uint64_t)(kind) << 56)
#define WPL_KEY_OF_FREE_SPAN (UINT64_C(1) << 63)

/* An event of any source on the host. In an amendment, a name, colour or correlation that is given
 * replaces the opening's, and the arguments are added to it. */
typedef struct {
  WplRecord record;
  uint64_t key;         /* pairs an opening with its close; 0 in the stream */
  uint64_t correlation; /* the source's own number, or 0; an operator's sequence number plus 1 */
  uint32_t stack;       /* set by the agent */
  uint32_t color;       /* 0xAARRGGBB, or 0 */
  uint32_t end_tid;     /* of a free span; set by the agent */
  uint16_t kind;        /* WplWireKind */
  uint16_t style;       /* WplEventStyle */
} WplEventRecord;

typedef enum {
  WPL_PAYLOAD_NONE,
  WPL_PAYLOAD_UNSIGNED,
  WPL_PAYLOAD_SIGNED,
  WPL_PAYLOAD_REAL,
} WplPayloadType;

typedef struct {
  WplRecord record;
  uint64_t unused;
  uint64_t payload;
  uint32_t color; /* 0xAARRGGBB, or 0 */
  uint32_t category;
  uint32_t end_tid; /* of a start/end range */
  uint16_t style;   /* WplEventStyle */
  uint16_t payload_type;
} WplNvtxRecord;

typedef struct {
  WplRecord record;
  uint32_t stack;
  int32_t core; /* -1 where unknown */
} WplSampleRecord;

/* With what the hardware counted in its innermost function, since the thread's last sample there.
 */
typedef struct {
  WplSampleRecord sample;
  uint64_t cycles, instructions, cache_misses;
} WplCountedSampleRecord;

typedef enum {
  WPL_WIRE_RUNNING,
  WPL_WIRE_PREEMPTED,
  WPL_WIRE_BLOCKED,
  WPL_WIRE_OFF_CPU,
} WplWireThreadState;

typedef struct {
  WplRecord record;
  uint32_t state;
  int32_t core; /* -1 where unknown */
} WplThreadStateRecord;

typedef enum {
  WPL_COUNTER_OF_HOST,
  WPL_COUNTER_OF_GPU,
  WPL_COUNTER_OF_PROCESS,
  WPL_COUNTER_OF_THREAD,
} WplCounterOwner;

typedef struct {
  WplRecord record;
  double value;
  uint32_t owner;
  uint32_t device; /* with WPL_COUNTER_OF_GPU */
} WplCounterRecord;

/* `device` is the same for a GPU in all processes: see wpl_arena_gpu_number(). */
typedef struct {
  WplRecord record;
  uint32_t device, context, stream, correlation;
  uint64_t graph_node;
  uint32_t graph;
  uint32_t unused;
} WplGpuHeader;

#define WPL_UUID_SIZE 16

/* A property that is 0 is unknown. The attributes, if any, are decimal numbers with a space after
 * each: the values of CUDA's CUdevice_attribute, from the one numbered 1 on. */
typedef struct {
  WplGpuHeader gpu;
  uint8_t uuid[WPL_UUID_SIZE];
  uint64_t memory_bytes, memory_bytes_per_second;
  uint32_t sm_count, compute_major, compute_minor;
  uint32_t max_warps_per_sm, max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
  uint32_t max_sm_kilohertz;
} WplGpuRecord;

typedef struct {
  WplGpuHeader gpu;
  uint32_t grid[3], block[3];
  uint32_t registers, static_shared, dynamic_shared, shared_config, local_per_thread;
  uint32_t unused;
} WplKernelRecord;

#define WPL_NO_CARVEOUT UINT8_MAX

/* Types, preferences and policies have CUPTI's numbers. */
typedef struct {
  WplKernelRecord kernel;
  uint64_t local_total;
  uint32_t cluster[3], max_cluster_size, max_active_clusters;
  uint8_t cluster_policy, launch_type, cache_preference, shared_opt_in;
  uint8_t carveout_percent; /* or WPL_NO_CARVEOUT */
  uint8_t unused[7];
} WplDetailedKernelRecord;

/* Kinds of copies and of memory have CUPTI's numbers. */
typedef struct {
  WplGpuHeader gpu;
  uint64_t bytes;
  uint32_t value; /* of a memset */
  uint8_t copy_kind, source_memory, destination_memory;
  uint8_t between_devices;
  uint32_t source_device, destination_device; /* with `between_devices` */
} WplTransferRecord;

#define WPL_NO_CUDA_ID UINT32_MAX

typedef struct {
  WplGpuHeader gpu;
  uint32_t kind;  /* CUPTI's number */
  uint32_t event; /* this and the stream may be WPL_NO_CUDA_ID */
} WplSyncRecord;

/* A thread or a stream waits for a CUDA event, whose last recording is known. */
typedef struct {
  WplSyncRecord sync;
  uint32_t awaited_stream; /* may be WPL_NO_CUDA_ID */
  uint32_t awaited_record; /* the correlation of the call that recorded it */
} WplEventWaitRecord;

typedef struct {
  WplGpuHeader gpu;
  int64_t bytes; /* negative when freed */
  uint64_t address;
  uint32_t memory;
  uint32_t unused;
} WplAllocationRecord;

typedef struct {
  WplRecord record;
  uint32_t pid;    /* set by the agent */
  uint32_t stream; /* CUPTI's number */
} WplStreamNameRecord;

typedef struct {
  WplRecord record;
  uint64_t key;
} WplCloseRecord;

/* A description has a name and arguments, and in `stack` a number from 1 to this. It holds until
 * its thread reuses the number. A described opening has that number there too, and stands for an
 * opening with the name, and with those arguments after its own. */
#define WPL_MAX_DESCRIPTIONS 4096

/* A node of a CUDA graph that the thread has just captured or cloned. The ids are CUPTI's.
 * Without a node, it says that the thread's innermost operator is `forward`. */
typedef struct {
  WplRecord record;
  uint64_t node;
  uint64_t forward;  /* the operator whose backward pass the node is in, or 0 */
  uint64_t original; /* of a clone, if it is known; else 0 */
  uint32_t is_clone;
  uint32_t unused;
} WplGraphNodeRecord;

typedef struct {
  WplRecord record;
  uint32_t entering; /* the capture range, as opposed to leaving it */
  uint32_t unused;
} WplTriggerRecord;

typedef struct {
  WplRecord record;
  uint64_t first_address, end_address;
  uint64_t bias; /* what loading added to the file's own addresses */
  uint64_t fingerprint;
} WplModuleRecord;

/* A module's first bytes hold its layout and its build id, and are the same in memory as in its
 * file. */
#define WPL_FINGERPRINTED_WORDS 128

/* Never 0. */
static inline uint64_t wpl_module_fingerprint(const uint64_t words[WPL_FINGERPRINTED_WORDS])
{
  uint64_t hash = 0;
  for (size_t i = 0; i < WPL_FINGERPRINTED_WORDS; i++)
    hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ? hash : 1;
}

typedef struct {
  WplRecord record;
  uint64_t return_addresses[]; /* innermost first */
} WplBacktraceRecord;

/* Stands for a backtrace. The first with its id follows that backtrace, and has the same start. */
typedef struct {
  WplRecord record;
  uint64_t id;
} WplCallSiteRecord;

typedef struct {
  WplRecord record;
  uint32_t line;
  uint32_t depth; /* 0 for the innermost, which comes first */
} WplPythonFrameRecord;

typedef struct {
  WplRecord record;
  uint64_t id;       /* within the thread */
  uint32_t n_frames; /* that came just before it; 0 if the thread has told of this id already */
  uint32_t is_truncated;
} WplPythonStackRecord;

/* Room for any record. */
typedef union {
  WplRecord record;
  WplEventRecord event;
  char bytes[WPL_MAX_RECORD_SIZE];
} WplRecordSpace;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are little-endian");
_Static_assert(sizeof(WplRecord) == 24 && sizeof(WplCallRecord) == 40 &&
                   sizeof(WplNvtxRecord) == 56 && sizeof(WplEventRecord) == 56 &&
                   sizeof(WplGpuRecord) == 120 && sizeof(WplKernelRecord) == 104 &&
                   sizeof(WplTransferRecord) == 80,
               "stored files hold these layouts");

static inline size_t wpl_record_padded(size_t size)
{
  return (size + WPL_RECORD_ALIGNMENT - 1) & ~(size_t)(WPL_RECORD_ALIGNMENT - 1);
}

static inline bool wpl_record_is_of_gpu(const WplRecord *record)
{
  return record->type >= WPL_RECORD_GPU && record->type <= WPL_RECORD_ESTIMATED_GRAPH;
}

static inline bool wpl_record_is_sync(const WplRecord *record)
{
  return record->type == WPL_RECORD_SYNC || record->type == WPL_RECORD_EVENT_WAIT;
}

/* Whether it tells of something that happened, as opposed to describing the capture. */
static inline bool wpl_record_is_event(const WplRecord *record)
{
  return record->type >= WPL_RECORD_OS_CALL && record->type != WPL_RECORD_GPU;
}

static inline bool wpl_record_is_cuda_call(const WplRecord *record)
{
  return record->type == WPL_RECORD_RUNTIME_CALL || record->type == WPL_RECORD_DRIVER_CALL;
}

/* For time that went to the profiler. Its one text is its name. */
static inline WplEventRecord wpl_overhead_record(int64_t start, int64_t end)
{
  return (WplEventRecord){{.type = WPL_RECORD_EVENT, .start = start, .end = end},
                          .kind = WPL_WIRE_KIND_OVERHEAD};
}

static inline bool wpl_record_is_overhead(const WplRecord *record)
{
  return record->type == WPL_RECORD_EVENT &&
         ((const WplEventRecord *)record)->kind == WPL_WIRE_KIND_OVERHEAD;
}

/* The size of the type's struct; 0 for an unknown type. */
size_t wpl_record_struct_size(unsigned type);

/* Whether the `available` bytes at `record` start with a record whose struct and texts can be read
 * safely. One of an unknown type passes if it can be skipped. */
bool wpl_record_is_sound(const WplRecord *record, size_t available);

/* A text of a sound record; "" if it has fewer. */
const char *wpl_record_text(const WplRecord *record, unsigned index);

/* The texts to put after a struct. Those that would not fit in a record are cut short. */
#define WPL_MAX_RECORD_TEXTS 3

typedef struct {
  const char *items[WPL_MAX_RECORD_TEXTS]; /* up to the first NULL */
  size_t lengths[WPL_MAX_RECORD_TEXTS];    /* set by wpl_record_measure() */
} WplTexts;

#define WPL_TEXTS(...) (&(WplTexts){.items = {__VA_ARGS__}})
#define WPL_NO_TEXTS WPL_TEXTS(NULL)

/* The size of a record of `head`'s type with `texts`. */
size_t wpl_record_measure(const WplRecord *head, WplTexts *texts);

/* Puts `head`'s struct and the measured `texts` together in the `size` bytes at `out`. */
void wpl_record_assemble(WplRecord *out, size_t size, const WplRecord *head, const WplTexts *texts);
