/* Perfetto's own message for GPU work, the "render stage", which PyTorch and Perfetto's CUDA and
 * HIP tracers write. It is turned into the event that PyTorch's JSON would have. */
#include "formats/perfetto/import-private.h"

enum {
  WORK_ID = WPL_VARINT(1),
  WORK_DURATION = WPL_VARINT(2),
  WORK_OLD_QUEUE = WPL_VARINT(3),
  WORK_CONTEXT = WPL_VARINT(5),
  WORK_EXTRA = WPL_BYTES(6),
  WORK_GPU = WPL_VARINT(11),
  WORK_QUEUE = WPL_VARINT(13),
  WORK_STAGE = WPL_VARINT(14),
  WORK_NAME = WPL_BYTES(17),
  WORK_AWAITED = WPL_VARINT(18),
  WORK_AWAITED_LIST = WPL_BYTES(18),
  WORK_KERNEL = WPL_VARINT(19),
  WORK_NAME_ID = WPL_VARINT(20),
  WORK_LAUNCH = WPL_BYTES(21),

  EXTRA_NAME = WPL_BYTES(1),
  EXTRA_VALUE = WPL_BYTES(2),

  LAUNCH_GRID = WPL_BYTES(1),
  LAUNCH_BLOCK = WPL_BYTES(2),
  LAUNCH_ARG = WPL_BYTES(3),
  KERNEL_ARG = WPL_BYTES(5),

  ARG_NAME_ID = WPL_VARINT(1),
  ARG_NAME = WPL_BYTES(2),
  ARG_SIGNED = WPL_VARINT(3),
  ARG_UNSIGNED = WPL_VARINT(4),
  ARG_REAL = WPL_FIXED(5),
  ARG_TEXT = WPL_BYTES(6),

  CONTEXT_PID = WPL_VARINT(2),
  STAGE_CATEGORY = WPL_VARINT(4),

  INFO_GPU = WPL_BYTES(1),
  GPU_NAME = WPL_BYTES(1),
};

#define CATEGORY_COMPUTE 2

typedef struct {
  uint64_t id, duration, queue, context;
  int64_t device;
  const WplPerfettoInterned *stage, *kernel; /* nullable */
  gboolean has_launch;
} Work;

/* Its value is always text, mostly of a number. */
static void add_extra(WplPerfettoImport *import, const WplMessage *extra)
{
  WplArg arg = WPL_TEXT_ARG("", "");
  WPL_FOR_FIELDS (field, *extra) {
    if (field.key == EXTRA_NAME)
      arg.key = wpl_texts_add(&import->texts, field.bytes);
    else if (field.key == EXTRA_VALUE)
      arg.text = wpl_texts_add(&import->texts, field.bytes);
  }
  const char *digits = arg.text ? arg.text + (*arg.text == '-') : "";
  if (g_ascii_isdigit(*digits) && (*digits != '0' || !digits[1]) &&
      !digits[strspn(digits, "0123456789")])
    arg = wpl_chrome_number(arg.key, arg.text);
  wpl_chrome_record_add(&import->record, arg);
}

static void add_kernel_arg(WplPerfettoImport *import, const WplMessage *message)
{
  const char *key = NULL;
  WplArg arg = WPL_TEXT_ARG(NULL, NULL);
  WPL_FOR_FIELDS (field, *message) {
    if (field.key == ARG_NAME_ID)
      key = wpl_perfetto_text(import, WPL_PERFETTO_KERNEL_ARG_NAMES, field.value);
    else if (field.key == ARG_NAME)
      key = wpl_texts_add(&import->texts, field.bytes);
    else if (field.key == ARG_SIGNED)
      arg = WPL_INT_ARG(NULL, (int64_t)field.value);
    else if (field.key == ARG_UNSIGNED)
      arg = wpl_unsigned_arg(NULL, field.value);
    else if (field.key == ARG_REAL)
      arg = wpl_real_arg(NULL, wpl_bits_as_double(field.value));
    else if (field.key == ARG_TEXT)
      arg = WPL_TEXT_ARG(NULL, wpl_texts_add(&import->texts, field.bytes));
  }
  arg.key = key;
  wpl_chrome_record_add(&import->record, arg);
}

static void add_size(WplPerfettoImport *import, const char *const keys[3], const WplMessage *size)
{
  uint32_t axes[3] = {1, 1, 1};
  WPL_FOR_FIELDS (field, *size)
    if (field.key >> 3 <= G_N_ELEMENTS(axes))
      axes[(field.key >> 3) - 1] = (uint32_t)field.value;
  for (size_t i = 0; i < G_N_ELEMENTS(axes); i++)
    wpl_chrome_record_add(&import->record, WPL_INT_ARG(keys[i], axes[i]));
}

static void read_launch(WplPerfettoImport *import, const WplMessage *launch)
{
  WPL_FOR_FIELDS (field, *launch) {
    if (field.key == LAUNCH_GRID || field.key == LAUNCH_BLOCK)
      add_size(import, field.key == LAUNCH_GRID ? wpl_chrome_grid_keys : wpl_chrome_block_keys,
               &field.bytes);
    else if (field.key == LAUNCH_ARG)
      add_kernel_arg(import, &field.bytes);
  }
}

static void read_fields(WplPerfettoImport *import, const WplMessage *message, Work *work)
{
  const char **name = &import->record.fields[WPL_CHROME_NAME];
  gboolean awaits = FALSE;
  WPL_FOR_FIELDS (field, *message) {
    switch (field.key) {
    case WORK_ID:
      work->id = field.value;
      break;
    case WORK_DURATION:
      work->duration = field.value;
      break;
    case WORK_QUEUE:
    case WORK_OLD_QUEUE:
      work->queue = field.value;
      break;
    case WORK_CONTEXT:
      work->context = field.value;
      break;
    case WORK_GPU:
      work->device = (int32_t)field.value;
      break;
    case WORK_STAGE:
      work->stage = wpl_perfetto_interned(import, WPL_PERFETTO_GPU_STAGES, field.value);
      break;
    case WORK_KERNEL:
      work->kernel = wpl_perfetto_interned(import, WPL_PERFETTO_KERNELS, field.value);
      break;
    case WORK_NAME:
      *name = wpl_texts_add(&import->texts, field.bytes);
      break;
    case WORK_NAME_ID:
      *name = wpl_perfetto_name(import, field.value);
      break;
    case WORK_EXTRA:
      add_extra(import, &field.bytes);
      break;
    case WORK_LAUNCH:
      work->has_launch = TRUE;
      read_launch(import, &field.bytes);
      break;
    default:
      awaits |= field.key == WORK_AWAITED || field.key == WORK_AWAITED_LIST;
    }
  }
  import->map.notes[WPL_CHROME_GPU_DEPENDENCY] += awaits;
  if (work->kernel && *work->kernel->text)
    *name = work->kernel->text;
  else if (!*name)
    *name = work->stage ? work->stage->text : "";
  WPL_FOR_FIELDS (field, work->kernel ? work->kernel->message : (WplMessage){0})
    if (field.key == KERNEL_ARG && !import->record.lost_args)
      add_kernel_arg(import, &field.bytes);
}

/* PyTorch's category for it; NULL for a stage of graphics, or a graph's node that runs nothing. */
static const char *find_category(const Work *work, const char *name)
{
  const char *stage = work->stage ? work->stage->text : "";
  if (work->kernel || work->has_launch)
    return "kernel";
  if (g_str_equal(stage, "MemoryTransfer") || g_str_has_prefix(name, "Memcpy"))
    return "gpu_memcpy";
  if (g_str_equal(stage, "MemorySet") || g_str_has_prefix(name, "Memset"))
    return "gpu_memset";
  if (g_str_equal(stage, "Annotation"))
    return "gpu_user_annotation";
  gboolean computes = work->stage && wpl_message_find(work->stage->message, STAGE_CATEGORY).value ==
                                         CATEGORY_COMPUTE;
  return computes ? "kernel" : NULL;
}

static int64_t find_pid(WplPerfettoImport *import, const Work *work, int64_t writer_pid)
{
  const WplPerfettoInterned *context =
      wpl_perfetto_interned(import, WPL_PERFETTO_GPU_CONTEXTS, work->context);
  int64_t pid = context ? (int32_t)wpl_message_find(context->message, CONTEXT_PID).value : 0;
  return wpl_chrome_args_take_int(&import->record.args, "process_id", pid ? pid : writer_pid);
}

/* PyTorch gives CUDA's own numbers. Others give a queue, and an id that the launch lists. */
static void name_stream(WplPerfettoImport *import, const Work *work)
{
  WplChromeArgs *args = &import->record.args;
  wpl_chrome_args_take_int(args, "device id", 0);
  wpl_chrome_args_add(args, WPL_INT_ARG("device", work->device));
  if (wpl_chrome_args_find(args, "stream id")) {
    wpl_chrome_args_rename(args, "stream id", "stream");
    wpl_chrome_args_rename(args, "context id", "context");
    return;
  }
  wpl_perfetto_scout(import);
  uint64_t first =
      GPOINTER_TO_SIZE(g_hash_table_lookup(import->launches, GSIZE_TO_POINTER(work->id)));
  wpl_chrome_args_add(args, WPL_INT_ARG("correlation", (int64_t)(first ? first : work->id)));
  wpl_chrome_args_add(args, WPL_INT_ARG("context", (int64_t)work->context));
  wpl_chrome_args_add(args, WPL_INT_ARG("stream", (int64_t)work->queue));
}

void wpl_perfetto_read_gpu_work(WplPerfettoImport *import, const WplMessage *message, int64_t pid,
                                int64_t time)
{
  WplChromeImport *map = &import->map;
  WplChromeRecord *record = &import->record;
  Work work = {0};
  wpl_perfetto_clear_record(import);
  read_fields(import, message, &work);
  if (!wpl_proto_stream_was_sound(import->stream))
    return;
  map->n_events_read++;
  map->notes[WPL_CHROME_ARGS_LOST] += record->lost_args;
  map->shares_gpus = TRUE;
  WplEvent event = {time, (int64_t)((uint64_t)time + work.duration)};
  const char *name = record->fields[WPL_CHROME_NAME];
  record->fields[WPL_CHROME_CATEGORY] = find_category(&work, name);
  if (!record->fields[WPL_CHROME_CATEGORY]) {
    const char *queue = wpl_perfetto_text(import, WPL_PERFETTO_GPU_STAGES, work.queue);
    WplTrackId gpu = wpl_chrome_gpu_track(map, NULL, work.device);
    wpl_chrome_add(map, record, wpl_writer_track(map->writer, gpu, WPL_TRACK_SLICES, queue),
                   &(WplLabel){.name = name}, &event);
    return;
  }
  wpl_perfetto_own_work(import, find_pid(import, &work, pid));
  name_stream(import, &work);
  wpl_chrome_args_rename(&record->args, "shared_mem_static", WPL_ARG_STATIC_SHARED);
  wpl_chrome_args_rename(&record->args, "shared_mem_dynamic", WPL_ARG_DYNAMIC_SHARED);
  wpl_chrome_read_kineto(map, record, &event);
}

void wpl_perfetto_read_gpu_info(WplPerfettoImport *import, WplMessage message)
{
  int64_t device = 0;
  WPL_FOR_FIELDS (field, message) {
    if (field.key != INFO_GPU)
      continue;
    g_autofree char *name = wpl_message_dup_text(wpl_message_find(field.bytes, GPU_NAME).bytes);
    wpl_chrome_describe_gpu(&import->map, device++, name, NULL);
  }
}
