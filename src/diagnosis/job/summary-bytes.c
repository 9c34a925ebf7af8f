/* A summary as bytes: a checksum, a header, the arrays as they are in memory, and the texts. In
 * place of a pointer to a text stands its offset, plus one. Summaries are only ever kept in a cache
 * or passed between machines that run one release, so the layout may change with each. */
#include "base/config.h"
#include "diagnosis/job/summary.h"

#include <xxhash.h>

/* Raise this when a summary comes to hold anything else, so that kept ones are renewed. */
#define REVISION 4
#define RELEASE WPL_VERSION " " G_STRINGIFY(REVISION)

enum {
  CALLS,
  COLLECTIVES,
  MESSAGES,
  EXPOSURES,
  DOINGS,
  STEP_ENDS,
  N_ARRAYS
};

typedef struct {
  WplRankFacts facts;
  int64_t number;
  const char *host;
  uint32_t world_size, is_rest;
  WplSpan judged;
  uint32_t lengths[N_ARRAYS];
} Header;

typedef struct {
  GString *written;   /* NULL while reading */
  GHashTable *places; /* from a text's address to its offset, plus one */
  const char *read;
  size_t n_read;
  gboolean is_damaged;
} Texts;

static void convert_text(Texts *texts, const char **text)
{
  if (!*text)
    return;
  if (!texts->written) {
    size_t offset = GPOINTER_TO_SIZE(*text) - 1;
    texts->is_damaged |= offset >= texts->n_read;
    *text = offset < texts->n_read ? texts->read + offset : "";
    return;
  }
  void *place = g_hash_table_lookup(texts->places, *text);
  if (!place) {
    place = GSIZE_TO_POINTER(texts->written->len + 1);
    g_hash_table_insert(texts->places, (char *)*text, place);
    g_string_append_len(texts->written, *text, (gssize)strlen(*text) + 1);
  }
  *text = place;
}

static void convert_doing(Texts *texts, WplDoing *doing)
{
  const char **all[] = {&doing->name, &doing->range, &doing->line.file, &doing->line.function,
                        &doing->text};
  for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
    convert_text(texts, all[i]);
  texts->is_damaged |= (unsigned)doing->sort >= WPL_N_DOINGS || doing->ns < 0 ||
                       !doing->line.file != !doing->line.function;
}

static void convert_all(Texts *texts, Header *header, GArray *calls, GArray *doings)
{
  convert_text(texts, &header->facts.source);
  convert_text(texts, &header->host);
  convert_doing(texts, &header->facts.last);
  for (guint i = 0; i < calls->len; i++) {
    WplCommCall *call = &g_array_index(calls, WplCommCall, i);
    convert_text(texts, &call->name);
    convert_text(texts, &call->communicator);
    convert_text(texts, &call->type);
    call->lane = 0;
    texts->is_damaged |= !call->name || call->operation > WPL_COMM_REQUESTS;
  }
  for (guint i = 0; i < doings->len; i++)
    convert_doing(texts, &g_array_index(doings, WplDoing, i));
}

static uint64_t checksum(const uint8_t *bytes, size_t size)
{
  return XXH3_64bits_withSeed(bytes, size, XXH3_64bits(RELEASE, strlen(RELEASE)));
}

void wpl_rank_summary_write(const WplRankSummary *summary, GByteArray *out)
{
  const WplCommLog *log = summary->log;
  g_autoptr(GArray) calls = g_array_copy(log->calls), doings = g_array_copy(summary->doings);
  GArray *arrays[N_ARRAYS] = {calls,  log->collectives,  log->messages, summary->exposures,
                              doings, summary->step_ends};
  Header header = {summary->facts,  log->number,  log->host,
                   log->world_size, log->is_rest, log->judged};
  for (int i = 0; i < N_ARRAYS; i++)
    header.lengths[i] = arrays[i]->len;
  g_autoptr(GString) written = g_string_new(NULL);
  g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
  convert_all(&(Texts){written, places}, &header, calls, doings);

  uint64_t sum = 0;
  guint start = out->len;
  g_byte_array_append(out, (const uint8_t *)&sum, sizeof sum);
  g_byte_array_append(out, (const uint8_t *)&header, sizeof header);
  for (int i = 0; i < N_ARRAYS; i++)
    if (arrays[i]->len)
      g_byte_array_append(out, (const uint8_t *)arrays[i]->data,
                          arrays[i]->len * g_array_get_element_size(arrays[i]));
  g_byte_array_append(out, (const uint8_t *)written->str, (guint)written->len);
  sum = checksum(out->data + start + sizeof sum, out->len - start - sizeof sum);
  memcpy(out->data + start, &sum, sizeof sum);
}

static gboolean is_within(WplSpan span, WplSpan whole)
{
  return whole.start <= span.start && span.start <= span.end && span.end <= whole.end;
}

static gboolean is_index(uint32_t index, const GArray *collectives)
{
  return index == WPL_NO_COLLECTIVE || index < collectives->len;
}

/* The checksum tells of accidents. This keeps anything else from leading outside the arrays. */
static gboolean is_consistent(const WplRankSummary *summary)
{
  const WplCommLog *log = summary->log;
  gboolean is_good = summary->facts.source && summary->exposures->len == log->calls->len &&
                     log->number >= -1 &&
                     is_within(summary->facts.extent, (WplSpan){-WPL_MAX_TIME, WPL_MAX_TIME});
  for (guint i = 0; i < log->collectives->len; i++) {
    const WplCollective *each = wpl_collective_at(log, i);
    is_good &= each->call < log->calls->len && is_within(each->span, summary->facts.extent);
  }
  for (guint i = 0; i < log->messages->len; i++) {
    const WplMessageKey *message = &g_array_index(log->messages, WplMessageKey, i);
    is_good &= is_index(message->posting, log->collectives) &&
               is_index(message->completing, log->collectives);
  }
  return is_good;
}

static gboolean read_array(GArray *array, uint32_t length, const uint8_t **at, const uint8_t *end)
{
  guint item_size = g_array_get_element_size(array);
  if ((size_t)(end - *at) / item_size < length)
    return FALSE;
  g_array_append_vals(array, *at, length);
  *at += (size_t)length * item_size;
  return TRUE;
}

WplRankSummary *wpl_rank_summary_read(const uint8_t *bytes, size_t size)
{
  uint64_t sum;
  Header header;
  if (size <= sizeof sum + sizeof header || bytes[size - 1] != '\0')
    return NULL;
  memcpy(&sum, bytes, sizeof sum);
  if (sum != checksum(bytes + sizeof sum, size - sizeof sum))
    return NULL;
  memcpy(&header, bytes + sizeof sum, sizeof header);

  WplCommLog *log = wpl_comm_log_new();
  WplRankSummary *summary = wpl_rank_summary_new(log);
  GArray *arrays[N_ARRAYS] = {log->calls,         log->collectives, log->messages,
                              summary->exposures, summary->doings,  summary->step_ends};
  const uint8_t *at = bytes + sizeof sum + sizeof header, *end = bytes + size;
  Texts texts = {0};
  for (int i = 0; i < N_ARRAYS && !texts.is_damaged; i++)
    texts.is_damaged = !read_array(arrays[i], header.lengths[i], &at, end);
  texts.n_read = (size_t)(end - at);
  texts.read = g_string_chunk_insert_len(log->texts, (const char *)at, end - at);
  convert_all(&texts, &header, log->calls, summary->doings);
  summary->facts = header.facts;
  log->number = header.number;
  log->host = header.host;
  log->world_size = header.world_size;
  log->is_rest = header.is_rest != 0;
  log->judged = header.judged;
  if (texts.is_damaged || !is_consistent(summary))
    g_clear_pointer(&summary, wpl_rank_summary_free);
  return summary;
}
