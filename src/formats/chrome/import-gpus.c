/* GPU work, for the dialects that have any. Work whose process is not yet known waits for it. */
#include "formats/chrome/mapping.h"

#include <xxhash.h>

#define MAX_WAITING (1 << 20)
#define MAX_KERNEL_NAME_BYTES (32 << 20)

const char *const wpl_chrome_grid_keys[3] = {WPL_ARG_GRID_X, WPL_ARG_GRID_Y, WPL_ARG_GRID_Z};
const char *const wpl_chrome_block_keys[3] = {WPL_ARG_BLOCK_X, WPL_ARG_BLOCK_Y, WPL_ARG_BLOCK_Z};

typedef struct {
  char *name;
  WplArgsId properties;
} Device;

typedef struct {
  const WplChromeProcess *owner; /* NULL in the key of the first GPU with that number */
  int64_t device;
} GpuKey;

typedef struct {
  GpuKey key;
  WplTrackId track;
  gboolean is_claimed;
} Gpu;

typedef struct {
  WplEvent event;
  WplChromeStream stream;
  WplTrackType type;
} Work;

typedef struct {
  const WplChromeProcess *owner;
  int64_t device, context, stream;
  WplTrackType type;
  WplTrackId track;
} Place;

struct WplChromeGpus {
  Device devices[WPL_CHROME_MAX_DEVICES];
  GHashTable *tracks; /* a set of Gpu */
  WplChromeProcess *shared_stand_in;
  int64_t first_device;
  GArray *waiting;           /* of Work */
  GHashTable *kernel_labels; /* by name; finding a short name is slow */
  size_t kernel_name_bytes;
  Place last_place; /* work mostly goes where the last went */
};

static guint hash_gpu(const void *data)
{
  const GpuKey *key = data;
  return g_direct_hash(key->owner) + g_int64_hash(&key->device);
}

static gboolean gpus_equal(const void *a, const void *b)
{
  return memcmp(a, b, sizeof(GpuKey)) == 0;
}

/* Kernels have long names, which g_str_hash() reads byte by byte. */
static guint hash_name(const void *name)
{
  return (guint)XXH3_64bits(name, strlen(name));
}

WplChromeGpus *wpl_chrome_gpus_new(void)
{
  WplChromeGpus *gpus = g_new0(WplChromeGpus, 1);
  gpus->tracks = g_hash_table_new_full(hash_gpu, gpus_equal, g_free, NULL);
  gpus->first_device = WPL_CHROME_ANY_DEVICE;
  gpus->waiting = g_array_new(FALSE, FALSE, sizeof(Work));
  gpus->kernel_labels = g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL);
  return gpus;
}

void wpl_chrome_gpus_free(WplChromeGpus *gpus)
{
  for (size_t i = 0; i < WPL_CHROME_MAX_DEVICES; i++)
    g_free(gpus->devices[i].name);
  g_hash_table_unref(gpus->tracks);
  g_array_unref(gpus->waiting);
  g_hash_table_unref(gpus->kernel_labels);
  g_free(gpus);
}

void wpl_chrome_copy_properties(WplChromeArgs *members, const WplChromeProperty *properties,
                                WplChromeArgs *args)
{
  for (; properties->member; properties++) {
    int64_t value = wpl_chrome_args_int(members, properties->member, -1);
    if (value >= 0)
      wpl_chrome_args_add(args, WPL_INT_ARG(properties->key, value));
  }
}

void wpl_chrome_describe_gpu(WplChromeImport *import, int64_t id, const char *name,
                             const WplChromeArgs *properties)
{
  if (id < 0 || id >= WPL_CHROME_MAX_DEVICES)
    return;
  Device *device = &import->gpus->devices[id];
  wpl_chrome_set_name(&device->name, name ? name : "");
  if (properties)
    device->properties = wpl_writer_args(import->writer, properties->items, properties->n_items);
}

void wpl_chrome_read_device(WplChromeImport *import, WplChromeRecord *record)
{
  static const WplChromeProperty properties[] = {
      {"numSms", WPL_ARG_SM_COUNT},
      {"computeMajor", WPL_ARG_COMPUTE_MAJOR},
      {"computeMinor", WPL_ARG_COMPUTE_MINOR},
      {"totalGlobalMem", WPL_ARG_TOTAL_MEMORY},
      {"regsPerMultiprocessor", WPL_ARG_REGISTERS_PER_SM},
      {"sharedMemPerMultiprocessor", WPL_ARG_SHARED_PER_SM},
      {NULL},
  };
  WplChromeArgs *members = &record->extras, *args = &record->args;
  wpl_chrome_copy_properties(members, properties, args);
  int64_t threads = wpl_chrome_args_int(members, "maxThreadsPerMultiprocessor", 0);
  int64_t warp_size = wpl_chrome_args_int(members, "warpSize", 0);
  if (threads > 0 && warp_size > 0)
    wpl_chrome_args_add(args, WPL_INT_ARG(WPL_ARG_MAX_WARPS_PER_SM, threads / warp_size));
  wpl_chrome_describe_gpu(import, wpl_chrome_args_int(members, "id", -1),
                          wpl_chrome_args_text(members, "name"), args);
}

static Gpu *add_gpu(WplChromeGpus *gpus, GpuKey key, WplTrackId track)
{
  Gpu *gpu = g_new(Gpu, 1);
  *gpu = (Gpu){key, track};
  g_hash_table_add(gpus->tracks, gpu);
  return gpu;
}

WplTrackId wpl_chrome_gpu_track(WplChromeImport *import, const WplChromeProcess *owner,
                                int64_t device)
{
  WplChromeGpus *gpus = import->gpus;
  owner = import->shares_gpus ? NULL : owner;
  const Gpu *own = g_hash_table_lookup(gpus->tracks, &(GpuKey){owner, device});
  if (own)
    return own->track;
  if (!wpl_writer_check(import->writer, NULL))
    return 0;
  Gpu *first = g_hash_table_lookup(gpus->tracks, &(GpuKey){NULL, device});
  if (!first)
    first = add_gpu(gpus, (GpuKey){NULL, device}, wpl_writer_gpu(import->writer, device));
  if (!owner)
    return first->track;
  WplTrackId track =
      first->is_claimed ? wpl_writer_another_gpu(import->writer, device) : first->track;
  first->is_claimed = TRUE;
  return add_gpu(gpus, (GpuKey){owner, device}, track)->track;
}

WplCopyKind wpl_chrome_copy_kind(const char *name)
{
  static const struct {
    const char *words[4];
    WplCopyKind kind;
  } spellings[] = {
      {{"HtoD", "H2D", "HostToDevice", "HOST_TO_DEVICE"}, WPL_COPY_HOST_TO_DEVICE},
      {{"DtoH", "D2H", "DeviceToHost", "DEVICE_TO_HOST"}, WPL_COPY_DEVICE_TO_HOST},
      {{"DtoD", "D2D", "DeviceToDevice", "DEVICE_TO_DEVICE"}, WPL_COPY_DEVICE_TO_DEVICE},
      {{"HtoH", "H2H", "HostToHost", "HOST_TO_HOST"}, WPL_COPY_HOST_TO_HOST},
      {{"PtoP", "P2P", "Peer", "PEER"}, WPL_COPY_PEER_TO_PEER},
  };
  for (WplCopyKind kind = WPL_COPY_HOST_TO_DEVICE; kind <= WPL_COPY_PEER_TO_PEER; kind++)
    if (g_str_has_prefix(name, wpl_copy_label(kind).short_name))
      return kind;
  for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
    for (size_t j = 0; j < G_N_ELEMENTS(spellings[i].words); j++)
      if (strstr(name, spellings[i].words[j]))
        return spellings[i].kind;
  return WPL_COPY_UNKNOWN;
}

WplLabelId wpl_chrome_copy_label(WplChromeImport *import, const char *name)
{
  WplLabel label = wpl_copy_label(wpl_chrome_copy_kind(name));
  return wpl_writer_label(import->writer, &label);
}

WplLabelId wpl_chrome_memset_label(WplChromeImport *import)
{
  WplLabel label = wpl_memset_label();
  return wpl_writer_label(import->writer, &label);
}

WplLabelId wpl_chrome_kernel_label(WplChromeImport *import, const char *name)
{
  WplChromeGpus *gpus = import->gpus;
  WplLabelId id = GPOINTER_TO_UINT(g_hash_table_lookup(gpus->kernel_labels, name));
  if (id)
    return id;
  g_autofree char *short_name = wpl_kernel_short_name(name);
  id = wpl_writer_label(import->writer, &(WplLabel){name, short_name, .kind = WPL_KIND_KERNEL});
  if (gpus->kernel_name_bytes < MAX_KERNEL_NAME_BYTES) {
    gpus->kernel_name_bytes += strlen(name) + 1;
    g_hash_table_insert(gpus->kernel_labels, g_strdup(name), GUINT_TO_POINTER(id));
  }
  return id;
}

gboolean wpl_chrome_add_dimensions(WplChromeArgs *args, const char *const keys[3], const char *text)
{
  int64_t sizes[3];
  for (size_t i = 0; i < 3; i++) {
    char *end;
    sizes[i] = g_ascii_strtoll(text, &end, 10);
    if (end == text || (i < 2 && *end != ','))
      return FALSE;
    text = end + 1;
  }
  for (size_t i = 0; i < 3; i++)
    wpl_chrome_args_add(args, WPL_INT_ARG(keys[i], sizes[i]));
  return TRUE;
}

static WplTrackId find_track(WplChromeImport *import, WplChromeProcess *owner,
                             const WplChromeStream *stream, WplTrackType type)
{
  Place *last = &import->gpus->last_place;
  if (last->owner == owner && last->device == stream->device && last->context == stream->context &&
      last->stream == stream->stream && last->type == type)
    return last->track;
  WplTrackId gpu = wpl_chrome_gpu_track(import, owner, stream->device);
  WplTrackId process = wpl_chrome_process_track(import->tracks, owner);
  WplTrackId track =
      type == WPL_TRACK_STREAM
          ? wpl_writer_stream(import->writer, gpu, process, stream->context, stream->stream)
          : wpl_writer_gpu_track(import->writer, gpu, process, type, "");
  *last = (Place){owner, stream->device, stream->context, stream->stream, type, track};
  return track;
}

static gboolean write_work(WplChromeImport *import, Work *work, gboolean may_wait)
{
  WplChromeStream *stream = &work->stream;
  int64_t *first_device = &import->gpus->first_device;
  if (*first_device == WPL_CHROME_ANY_DEVICE)
    *first_device = stream->device;
  if (stream->device == WPL_CHROME_ANY_DEVICE)
    stream->device = *first_device;
  if (stream->device == WPL_CHROME_ANY_DEVICE && may_wait)
    return FALSE;
  if (stream->device == WPL_CHROME_ANY_DEVICE)
    stream->device = 0;
  WplChromeProcess *owner =
      wpl_chrome_find_owner(import->owners, *stream, work->event.correlation, may_wait);
  if (!owner)
    return FALSE;
  wpl_chrome_write(import, find_track(import, owner, stream, work->type), &work->event);
  return TRUE;
}

static void write_waiting(WplChromeImport *import)
{
  GArray *waiting = import->gpus->waiting;
  for (guint i = 0; i < waiting->len; i++)
    write_work(import, &g_array_index(waiting, Work, i), FALSE);
  g_array_set_size(waiting, 0);
}

void wpl_chrome_add_to_gpu(WplChromeImport *import, WplChromeRecord *record, WplChromeStream stream,
                           WplTrackType type, WplEvent *event)
{
  event->args = wpl_writer_args(import->writer, record->args.items, record->args.n_items);
  Work work = {*event, stream, type};
  if (!write_work(import, &work, !import->beginning))
    g_array_append_val(import->gpus->waiting, work);
  if (import->gpus->waiting->len == MAX_WAITING)
    write_waiting(import);
}

void wpl_chrome_add_to_shared_gpu(WplChromeImport *import, WplChromeRecord *record, int64_t device,
                                  int64_t stream, WplEvent *event)
{
  WplChromeProcess **stand_in = &import->gpus->shared_stand_in;
  if (!*stand_in)
    *stand_in = wpl_chrome_process(import->tracks, record);
  wpl_chrome_add_to_gpu(import, record, (WplChromeStream){*stand_in, device, 0, stream},
                        WPL_TRACK_STREAM, event);
}

/* ROCm numbers the GPU of a kernel after the host's CPUs, but describes its GPUs from 0. Where all
 * are of one model, any description will do. */
static const Device *find_description(const WplChromeGpus *gpus, int64_t id)
{
  const Device *own = &gpus->devices[id], *found = own;
  for (size_t i = 0; !own->name && i < WPL_CHROME_MAX_DEVICES; i++) {
    const Device *other = &gpus->devices[i];
    if (!other->name)
      continue;
    if (!g_str_has_prefix(other->name, "AMD ") ||
        (found->name && !g_str_equal(found->name, other->name)))
      return own;
    found = other;
  }
  return found;
}

void wpl_chrome_gpus_finish(WplChromeImport *import)
{
  write_waiting(import);
  GHashTableIter iter;
  g_hash_table_iter_init(&iter, import->gpus->tracks);
  for (const Gpu *gpu; g_hash_table_iter_next(&iter, (void **)&gpu, NULL);) {
    if (gpu->key.device < 0 || gpu->key.device >= WPL_CHROME_MAX_DEVICES)
      continue;
    const Device *device = find_description(import->gpus, gpu->key.device);
    wpl_writer_set_track_name(import->writer, gpu->track, device->name);
    wpl_writer_set_track_args(import->writer, gpu->track, device->properties);
  }
}
