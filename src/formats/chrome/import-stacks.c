/* Call stacks. An event's "sf" names a member of "stackFrames", which names its parent. Those often
 * come after the events, which then wait for the end of the file. */
#include "formats/chrome/mapping.h"
#include "report/report.h"

#define MAX_WAITING (1 << 20)
#define MAX_FRAME_BYTES (128 << 20)
#define BYTES_PER_FRAME 128 /* besides its texts */

typedef struct Frame Frame;

struct Frame {
  WplFrame frame; /* its function is NULL until the file defines it */
  Frame *parent;
  WplStackId id;
};

typedef struct {
  WplEvent event;
  Frame *frame;
  WplTrackId track;
} Waiting;

struct WplChromeStacks {
  GHashTable *frames; /* by the file's id */
  GStringChunk *texts;
  size_t n_bytes;
  GArray *waiting;
  GPtrArray *chain;
};

WplChromeStacks *wpl_chrome_stacks_new(void)
{
  WplChromeStacks *stacks = g_new(WplChromeStacks, 1);
  *stacks = (WplChromeStacks){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                              g_string_chunk_new(4096), 0,
                              g_array_new(FALSE, FALSE, sizeof(Waiting)), g_ptr_array_new()};
  return stacks;
}

void wpl_chrome_stacks_free(WplChromeStacks *stacks)
{
  g_hash_table_unref(stacks->frames);
  g_string_chunk_free(stacks->texts);
  g_array_unref(stacks->waiting);
  g_ptr_array_unref(stacks->chain);
  g_free(stacks);
}

static char *keep_text(WplChromeStacks *stacks, const char *text)
{
  stacks->n_bytes += text ? strlen(text) + 1 : 1;
  return g_string_chunk_insert(stacks->texts, text ? text : "");
}

/* NULL past the limit. */
static Frame *find_frame(WplChromeStacks *stacks, const char *id)
{
  Frame *frame = g_hash_table_lookup(stacks->frames, id);
  if (!frame && stacks->n_bytes < MAX_FRAME_BYTES) {
    frame = g_new0(Frame, 1);
    stacks->n_bytes += BYTES_PER_FRAME;
    g_hash_table_insert(stacks->frames, keep_text(stacks, id), frame);
  }
  return frame;
}

void wpl_chrome_read_frame(WplChromeImport *import, WplChromeRecord *record)
{
  WplChromeStacks *stacks = import->stacks;
  WplChromeArgs *members = &record->extras;
  Frame *frame = find_frame(stacks, wpl_chrome_field(record, WPL_CHROME_ID));
  if (!frame || frame->frame.function || stacks->n_bytes >= MAX_FRAME_BYTES)
    return;
  frame->frame = (WplFrame){
      .function = keep_text(stacks, wpl_chrome_args_text(members, "name")),
      .module = keep_text(stacks, wpl_chrome_args_text(members, "category")),
      .line = (uint32_t)wpl_chrome_args_int(members, "line", 0),
      .kind = (WplFrameKind)wpl_chrome_args_int(members, "kind", WPL_FRAME_NATIVE),
      .file = keep_text(stacks, wpl_chrome_args_text(members, "file")),
  };
  const WplArg *parent = wpl_chrome_args_find(members, "parent");
  if (parent) {
    g_autofree char *id = wpl_arg_to_text(parent);
    frame->parent = find_frame(stacks, id);
  }
}

/* The depth limit also ends a chain that runs in a circle. */
static WplStackId resolve(WplChromeImport *import, Frame *innermost)
{
  GPtrArray *chain = import->stacks->chain;
  g_ptr_array_set_size(chain, 0);
  Frame *frame = innermost;
  for (; frame && !frame->id && frame->frame.function && chain->len < WPL_MAX_STACK_DEPTH;
       frame = frame->parent)
    g_ptr_array_add(chain, frame);
  WplStackId stack = frame ? frame->id : 0;
  for (guint i = chain->len; i-- > 0;) {
    frame = chain->pdata[i];
    frame->frame.caller = stack;
    if (!frame->id)
      frame->id = wpl_writer_frame(import->writer, &frame->frame);
    stack = frame->id;
  }
  return stack;
}

static void write_event(WplChromeImport *import, Waiting *waiting)
{
  waiting->event.stack = resolve(import, waiting->frame);
  import->notes[WPL_CHROME_NO_STACK] += !waiting->event.stack;
  wpl_writer_add(import->writer, waiting->track, &waiting->event);
}

/* The stack ends in `frame`, which the file may yet have to define. */
static void add_with_stack(WplChromeImport *import, WplTrackId track, const WplEvent *event,
                           const char *frame)
{
  WplChromeStacks *stacks = import->stacks;
  Waiting waiting = {*event, find_frame(stacks, frame), track};
  if (waiting.frame && !waiting.frame->frame.function && stacks->waiting->len < MAX_WAITING)
    g_array_append_val(stacks->waiting, waiting);
  else
    write_event(import, &waiting);
}

void wpl_chrome_stacks_finish(WplChromeImport *import)
{
  for (guint i = 0; i < import->stacks->waiting->len; i++)
    write_event(import, &g_array_index(import->stacks->waiting, Waiting, i));
}

void wpl_chrome_add(WplChromeImport *import, WplChromeRecord *record, WplTrackId track,
                    const WplLabel *label, WplEvent *event)
{
  event->label = wpl_writer_label(import->writer, label);
  event->args = wpl_writer_args(import->writer, record->args.items, record->args.n_items);
  if (record->fields[WPL_CHROME_STACK_FRAME])
    add_with_stack(import, track, event, record->fields[WPL_CHROME_STACK_FRAME]);
  else
    wpl_chrome_write(import, track, event);
}
