/* Which process a GPU's work belongs to. A trace doesn't say, and one that was merged from several
 * ranks has several GPUs called 0. The clues, from the best to the worst: a mark that the merge put
 * on both ids, as in "[TP01] 0" and "[TP01] 4242"; the process that last made a call with the
 * work's correlation id; and the one that was last seen to call the GPU, or to run a framework. */
#include "formats/chrome/mapping.h"

#define N_RECENT_CALLS (1 << 16)

typedef struct {
  uint64_t correlation;
  WplChromeProcess *process;
  WplChromeProcess *rival; /* made a call with this id before, which has had no work yet */
  gboolean has_work;
} Call;

struct WplChromeOwners {
  GHashTable *by_mark;
  GQueue unclaimed; /* processes that call a GPU; those at the head may have got one since */
  WplChromeProcess *last_host, *last_caller;
  Call calls[N_RECENT_CALLS];
};

WplChromeOwners *wpl_chrome_owners_new(void)
{
  WplChromeOwners *owners = g_new0(WplChromeOwners, 1);
  owners->by_mark = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return owners;
}

void wpl_chrome_owners_free(WplChromeOwners *owners)
{
  g_hash_table_unref(owners->by_mark);
  g_queue_clear(&owners->unclaimed);
  g_free(owners);
}

void wpl_chrome_note_host(WplChromeOwners *owners, WplChromeProcess *process, uint64_t correlation)
{
  gboolean is_first_call = correlation && !process->makes_calls;
  if (process->mark && (is_first_call || (process != owners->last_host &&
                                          !g_hash_table_contains(owners->by_mark, process->mark))))
    g_hash_table_insert(owners->by_mark, g_strdup(process->mark), process);
  owners->last_host = process;
  if (!correlation)
    return;
  if (is_first_call)
    g_queue_push_tail(&owners->unclaimed, process);
  process->makes_calls = TRUE;
  owners->last_caller = process;
  Call *call = &owners->calls[correlation % N_RECENT_CALLS];
  gboolean is_open = call->correlation == correlation && !call->has_work;
  *call = (Call){correlation, process, is_open && call->process != process ? call->process : NULL};
}

static WplChromeProcess *claim(WplChromeStream stream, WplChromeProcess *owner)
{
  if (!owner->first_gpu) {
    owner->first_gpu = stream.gpu;
    owner->first_device = stream.device;
  }
  return stream.gpu->launcher = owner;
}

/* A process has many GPUs, but no two of one number. */
static gboolean may_own(const WplChromeProcess *process, WplChromeStream stream)
{
  return process && (!process->first_gpu || process->first_gpu == stream.gpu ||
                     process->first_device != stream.device);
}

WplChromeProcess *wpl_chrome_find_owner(WplChromeOwners *owners, WplChromeStream stream,
                                        uint64_t correlation, gboolean may_wait)
{
  WplChromeProcess *known = stream.gpu->launcher, *caller = NULL;
  if (stream.gpu->is_launcher_known)
    return known;
  Call *call = &owners->calls[correlation % N_RECENT_CALLS];
  if (correlation && call->correlation == correlation) {
    caller = call->rival && (call->rival == known || !known) && may_own(call->rival, stream)
                 ? call->rival
                 : call->process;
    call->has_work |= caller == call->process;
  }
  /* A merge that changed no ids leaves the ranks one stand-in between them. */
  if (known && caller && !stream.gpu->mark && caller != known &&
      (!caller->first_gpu || caller->first_gpu == stream.gpu))
    return claim(stream, caller);
  if (known)
    return known;

  WplChromeProcess *marked =
      stream.gpu->mark ? g_hash_table_lookup(owners->by_mark, stream.gpu->mark) : NULL;
  if (may_own(marked, stream))
    return claim(stream, marked);
  if (stream.gpu->mark && may_wait)
    return NULL;
  while (owners->unclaimed.head && ((WplChromeProcess *)owners->unclaimed.head->data)->first_gpu)
    g_queue_pop_head(&owners->unclaimed);
  WplChromeProcess *const guesses[] = {caller, owners->last_caller,
                                       g_queue_peek_head(&owners->unclaimed), owners->last_host};
  for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++)
    if (may_own(guesses[i], stream))
      return claim(stream, guesses[i]);
  /* With no other in sight, the GPU's stand-in becomes the process. */
  return may_wait ? NULL : claim(stream, stream.gpu);
}
