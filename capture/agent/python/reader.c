#include "agent/python/reader.h"

#include "agent/map.h"
#include "agent/memory.h"
#include "cpython/site.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define N_ATTEMPTS 4
#define N_WINDOWS 4
#define SMALLEST_PAGE 4096
#define MAX_SITES 65536
#define SHORT_TURN 100000

typedef struct {
  int fd; /* of its memory, or -1 */
  bool is_refused;
} Process;

/* A copy of a frame and of what lies below it on its page. From 3.11 on, that is most of its
 * callers as they were at the same moment. */
typedef struct {
  uint64_t start, end;
  char bytes[SMALLEST_PAGE + WPL_PYTHON_MAX_FRAME_SIZE];
} Window;

typedef struct {
  bool is_returning;
  WplRecord frame; /* a whole WplPythonFrameRecord follows; its size is 0 for a hidden one */
} Site;

typedef struct {
  uint64_t address;
  WplPythonFrame frame;
  unsigned copy; /* the same for frames that were copied together */
} Link;

struct WplPythonReader {
  WplPythonMemory memory;
  int fd;
  uint32_t image;
  WplArena *arena;
  WplMap processes; /* by image */
  WplMap sites;
  Site *passing_site; /* the last one that is not kept */
  Window windows[N_WINDOWS];
  unsigned n_copies;
  WplBuffer frames;
  uint64_t hash;
  uint64_t last_hashes[WPL_MAX_SLOTS];
};

static bool read_memory(WplPythonMemory *memory, uint64_t address, void *out, size_t size)
{
  return pread(((WplPythonReader *)memory)->fd, out, size, (off_t)address) == (ssize_t)size;
}

WplPythonReader *wpl_python_reader_new(WplArena *arena)
{
  WplPythonReader *reader = wpl_allocate(sizeof *reader);
  reader->memory.read = read_memory;
  reader->arena = arena;
  return reader;
}

static void free_process(void *process)
{
  if (((Process *)process)->fd >= 0)
    close(((Process *)process)->fd);
  free(process);
}

void wpl_python_reader_free(WplPythonReader *reader)
{
  wpl_map_clear(&reader->processes, free_process);
  wpl_map_clear(&reader->sites, free);
  wpl_buffer_clear(&reader->frames);
  free(reader->passing_site);
  free(reader);
}

const WplSlot *wpl_python_next_slot(const WplArena *arena, const WplSlot *previous)
{
  size_t index = previous ? (size_t)(previous - arena->slots) + 1 : 0;
  while (index < WPL_MAX_SLOTS) {
    uint64_t bits = arena->taken_slots[index / 64] >> index % 64;
    if (!bits) {
      index = (index | 63) + 1;
      continue;
    }
    index += __builtin_ctzll(bits);
    const WplSlot *slot = &arena->slots[index++];
    if (slot->python_state && !wpl_life_has_ended(&slot->life))
      return slot;
  }
  return NULL;
}

static uint64_t key_of_process(const WplSlot *slot)
{
  return (uint64_t)slot->image + 1;
}

static void forget_ended_processes(WplPythonReader *reader)
{
  WplMap ended = reader->processes;
  reader->processes = (WplMap){0};
  for (const WplSlot *slot = NULL; (slot = wpl_python_next_slot(reader->arena, slot));) {
    uint64_t key = key_of_process(slot);
    Process *process = wpl_map_get(&ended, key);
    if (process) {
      wpl_map_remove(&ended, key);
      wpl_map_put(&reader->processes, key, process);
    }
  }
  wpl_map_clear(&ended, free_process);
}

/* The descriptor goes on working if the process changes its user later. */
static Process find_process(WplPythonReader *reader, const WplSlot *slot)
{
  uint64_t key = key_of_process(slot);
  const Process *known = wpl_map_get(&reader->processes, key);
  if (known)
    return *known;
  forget_ended_processes(reader);
  char path[sizeof "/proc/4294967295/mem"];
  snprintf(path, sizeof path, "/proc/%u/mem", wpl_python_tid_of(slot));
  Process process = {open(path, O_RDONLY | O_CLOEXEC)};
  process.is_refused =
      process.fd < 0 && (errno == EACCES || errno == EPERM) && !wpl_life_has_ended(&slot->life);
  if (process.fd >= 0 || process.is_refused)
    wpl_map_put(&reader->processes, key, wpl_duplicate(&process, sizeof process));
  return process;
}

static bool read_link(WplPythonReader *reader, uint64_t address, Link *link)
{
  uint64_t end = address + wpl_python_frame_size(reader->memory.layout);
  if (end < address)
    return false;
  unsigned age = 0;
  Window *window;
  do
    window = &reader->windows[(reader->n_copies - age) % N_WINDOWS];
  while ((address < window->start || end > window->end) && ++age < N_WINDOWS);
  if (age == N_WINDOWS) {
    age = 0;
    window = &reader->windows[++reader->n_copies % N_WINDOWS];
    window->start = wpl_python_frames_are_objects(reader->memory.layout)
                        ? address
                        : address - address % SMALLEST_PAGE;
    window->end = end;
    if (!read_memory(&reader->memory, window->start, window->bytes, end - window->start))
      return false;
  }
  *link = (Link){
      address,
      wpl_python_frame_decode(reader->memory.layout, window->bytes + (address - window->start)),
      reader->n_copies - age};
  return true;
}

/* Valid until the next call; NULL for a torn frame. */
static const Site *find_site(WplPythonReader *reader, const WplPythonFrame *frame)
{
  uint64_t generation = *wpl_arena_code_generation(reader->arena, frame->code);
  uint64_t key = wpl_python_mix(wpl_python_mix(wpl_python_mix(0, frame->code), frame->offset),
                                generation << 32 | reader->image) |
                 1;
  Site *site = wpl_map_get(&reader->sites, key);
  if (site)
    return site;
  WplPythonSite read;
  WplPythonSiteResult result = wpl_python_site_read(&reader->memory, frame, &read);
  if (result == WPL_PYTHON_SITE_TORN)
    return NULL;
  bool is_shown = result == WPL_PYTHON_SITE_READ;
  WplPythonFrameRecord head = {{.type = WPL_RECORD_PYTHON_FRAME}, is_shown ? read.line : 0};
  WplTexts *texts = WPL_TEXTS(read.function, read.file);
  size_t size = is_shown ? wpl_record_measure(&head.record, texts) : 0;
  site = wpl_allocate(sizeof *site + size);
  site->is_returning = read.is_returning;
  if (is_shown)
    wpl_record_assemble((WplRecord *)((char *)site + offsetof(Site, frame)), size, &head.record,
                        texts);
  /* The code of a call that has returned may have been freed. */
  if (site->is_returning) {
    free(reader->passing_site);
    return reader->passing_site = site;
  }
  if (reader->sites.size >= MAX_SITES)
    wpl_map_clear(&reader->sites, free);
  wpl_map_put(&reader->sites, key, site);
  return site;
}

static bool read_again(WplPythonReader *reader, const Link *link, WplPythonFrame *frame)
{
  char bytes[WPL_PYTHON_MAX_FRAME_SIZE];
  const WplPythonLayout *layout = reader->memory.layout;
  if (!read_memory(&reader->memory, link->address, bytes, wpl_python_frame_size(layout)))
    return false;
  *frame = wpl_python_frame_decode(layout, bytes);
  return frame->code == link->frame.code && frame->caller == link->frame.caller &&
         !frame->has_stopped;
}

/* For two frames that were copied at different moments. */
static bool is_still_calling(WplPythonReader *reader, const Link *caller, const Link *callee)
{
  WplPythonFrame frame;
  if (!read_again(reader, callee, &frame))
    return false;
  const Site *site = find_site(reader, &frame);
  return site && !site->is_returning && read_again(reader, caller, &frame) &&
         frame.offset == caller->frame.offset;
}

static void drop_frames(WplPythonReader *reader)
{
  reader->frames.size = reader->hash = 0;
}

static void add_frame(WplPythonReader *reader, const Site *site, const WplPythonFrame *frame)
{
  wpl_buffer_append(&reader->frames, (const char *)site + offsetof(Site, frame), site->frame.size);
  reader->hash = wpl_python_mix(wpl_python_mix(reader->hash, frame->code),
                                ((const WplPythonFrameRecord *)&site->frame)->line);
}

static void mark_truncation(WplPythonReader *reader)
{
  WplPythonFrameRecord head = {{.type = WPL_RECORD_PYTHON_FRAME}};
  WplTexts *texts = WPL_TEXTS(WPL_TRUNCATION, "");
  size_t size = wpl_record_measure(&head.record, texts);
  wpl_record_assemble(wpl_buffer_reserve(&reader->frames, size), size, &head.record, texts);
  reader->frames.size += size;
}

/* The thread runs on meanwhile. Calls that turn out to have ended are left out, and the stack then
 * ends in the caller that is still there. Returns false if nothing whole is left. */
static bool walk(WplPythonReader *reader, uint64_t address)
{
  Link link = {0}, callee = {0};
  /* Once a call has outlasted the reading of its caller, so have those around it. */
  bool is_steady = false;
  for (int depth = 0; address && depth < WPL_PYTHON_MAX_DEPTH; depth++) {
    if (!read_link(reader, address, &link))
      return false;
    address = link.frame.caller;
    if (!link.frame.code)
      continue;
    if (callee.address && !is_steady && callee.copy != link.copy) {
      is_steady = is_still_calling(reader, &link, &callee);
      if (!is_steady)
        drop_frames(reader);
    }
    const Site *site = link.frame.has_stopped ? NULL : find_site(reader, &link.frame);
    if (!site && !link.frame.has_stopped)
      return false;
    if (!site || site->is_returning) {
      drop_frames(reader);
      callee.address = is_steady = 0;
    } else if (site->frame.size > 0) {
      add_frame(reader, site, &link.frame);
      callee = link;
    }
  }
  /* A generator loses its caller when it yields. */
  if (reader->frames.size == 0 || (!address && link.frame.is_of_generator))
    return false;
  if (address) {
    mark_truncation(reader);
    return true;
  }
  /* A frame has no caller either while a new call is being set up in it, or once its memory has
   * been given back and mapped anew. */
  WplPythonFrame outermost;
  return link.frame.is_of_c ||
         (link.frame.code && read_again(reader, &link, &outermost) && outermost.offset >= 0);
}

static bool read_frames(WplPythonReader *reader, uint64_t thread_state)
{
  for (int attempt = 0; attempt < N_ATTEMPTS; attempt++) {
    drop_frames(reader);
    for (int i = 0; i < N_WINDOWS; i++)
      reader->windows[i].start = reader->windows[i].end = 0;
    uint64_t innermost;
    if (wpl_python_innermost_read(&reader->memory, thread_state, &innermost) &&
        (!innermost || walk(reader, innermost)))
      return true;
  }
  drop_frames(reader);
  return false;
}

WplPythonReading wpl_python_read(WplPythonReader *reader, const WplSlot *slot)
{
  uint64_t thread_state = slot->python_state;
  reader->memory.layout = wpl_python_layout((int)slot->python_minor);
  reader->memory.code_type = slot->python_code_type;
  reader->image = slot->image;
  if (!thread_state || !reader->memory.layout)
    return (WplPythonReading){WPL_PYTHON_READ};
  Process process = find_process(reader, slot);
  if (process.is_refused)
    return (WplPythonReading){WPL_PYTHON_REFUSED};
  reader->fd = process.fd;
  bool is_whole = read_frames(reader, thread_state);
  uint64_t *last = &reader->last_hashes[slot - reader->arena->slots];
  bool is_as_before = is_whole && *last == reader->hash;
  *last = reader->hash;
  return (WplPythonReading){is_whole ? WPL_PYTHON_READ : WPL_PYTHON_DROPPED, reader->frames.data,
                            reader->frames.size, is_as_before};
}

void wpl_python_report(WplStream *stream, WplPythonOutcome outcome)
{
  if (outcome == WPL_PYTHON_DROPPED)
    wpl_stream_diagnose(stream, WPL_WIRE_INFO, "python_samples_dropped", 1,
                        N_("Some CPU samples have no Python frames, because the thread had moved "
                           "on before they could be read"),
                        "");
  else if (outcome == WPL_PYTHON_REFUSED)
    wpl_stream_diagnose(stream, WPL_WIRE_WARNING, "python_samples_refused", 1,
                        N_("CPU samples have no Python frames, because the system does not let "
                           "Warpline read the program's memory. Set kernel.yama.ptrace_scope to 1, "
                           "or give the container --cap-add=SYS_PTRACE"),
                        "");
}

/* It takes no rights, and has an effect from Linux 6.12 on. Earlier kernels favour sleepers anyway.
 */
void wpl_python_ask_for_promptness(void)
{
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } wish = {sizeof wish, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .runtime = SHORT_TURN};
  /* Some seccomp filters kill whoever makes this call. */
  if (prctl(PR_GET_SECCOMP) == 0 && sched_getscheduler(0) == SCHED_OTHER)
    syscall(SYS_sched_setattr, 0, &wish, 0);
}
