#include "formats/protobuf/queue.h"

/* A batch and its fields stay in the cache. A larger message is decoded as it is read. */
#define BATCH_BYTES (64 << 10)
#define MAX_MESSAGES 4096
#define MAX_FIELDS (BATCH_BYTES / 2)
#define N_BATCHES 4

typedef struct {
  WplMessage message;
  int64_t offset;
  const void *context;
} Entry;

typedef struct {
  size_t n_bytes, n_entries;
  uint8_t bytes[BATCH_BYTES];
  Entry entries[MAX_MESSAGES];
  WplDecodedField fields[MAX_FIELDS];
} Batch;

struct WplProtoQueue {
  WplProtoStream *stream;
  const WplShape *shape;
  WplMessageFunc take;
  void *user_data;
  GThreadPool *decoder; /* one thread; NULL until a batch is full, or if none could start */
  GAsyncQueue *decoded;
  unsigned n_sent, n_taken; /* batches are used in turn */
  Batch batches[N_BATCHES];
};

/* Returns the place after its last field. NULL at damage, which its reader will meet by itself. */
static WplDecodedField *decode(const uint8_t *at, const uint8_t *end, const WplShape *shape,
                               WplDecodedField *out)
{
  for (WplField field = {.rest = {at, end}}; at != end; at = field.rest.at) {
    if (wpl_field_read_head(&field))
      return NULL;
    WplDecodedField *own = out++;
    *own = (WplDecodedField){field.key, (uint16_t)(field.rest.at - at), 0, field.value};
    if (!wpl_field_has_bytes(&field))
      continue;
    const uint8_t *bytes = field.rest.at;
    if (field.value > (uint64_t)(end - bytes))
      return NULL;
    field.rest.at += field.value;
    const WplShape *known = shape;
    while (known && known->key && known->key != field.key)
      known++;
    WplDecodedField *after =
        known && known->key ? decode(bytes, field.rest.at, known->inner, out) : NULL;
    if (after) {
      own->n_inner = (uint16_t)(after - out);
      out = after;
    }
  }
  return out;
}

static void decode_batch(void *data, void *user_data)
{
  Batch *batch = data;
  WplProtoQueue *queue = user_data;
  WplDecodedField *out = batch->fields;
  for (Entry *entry = batch->entries; entry < batch->entries + batch->n_entries; entry++) {
    WplDecodedField *end = decode(entry->message.at, entry->message.end, queue->shape, out);
    if (end) {
      entry->message.decoded = out;
      out = end;
    }
  }
  g_async_queue_push(queue->decoded, batch);
}

WplProtoQueue *wpl_proto_queue_new(WplProtoStream *stream, const WplShape *shape,
                                   WplMessageFunc take, void *user_data)
{
  WplProtoQueue *queue = g_new0(WplProtoQueue, 1);
  queue->stream = stream;
  queue->shape = shape;
  queue->take = take;
  queue->user_data = user_data;
  queue->decoded = g_async_queue_new();
  return queue;
}

void wpl_proto_queue_free(WplProtoQueue *queue)
{
  if (queue->decoder)
    g_thread_pool_free(queue->decoder, FALSE, TRUE);
  g_async_queue_unref(queue->decoded);
  g_free(queue);
}

static void hand_over(WplProtoQueue *queue, const Entry *entry)
{
  wpl_proto_stream_set_place(queue->stream, entry->offset);
  queue->take(&entry->message, entry->context, queue->user_data);
}

static void take_batch(WplProtoQueue *queue, Batch *batch)
{
  for (size_t i = 0; i < batch->n_entries && wpl_proto_stream_goes_on(queue->stream); i++)
    hand_over(queue, &batch->entries[i]);
  batch->n_bytes = batch->n_entries = 0;
}

static void take_sent(WplProtoQueue *queue, unsigned n_to_leave)
{
  for (; queue->n_sent - queue->n_taken > n_to_leave; queue->n_taken++)
    take_batch(queue, g_async_queue_pop(queue->decoded));
}

static Batch *present_batch(WplProtoQueue *queue)
{
  return &queue->batches[queue->n_sent % N_BATCHES];
}

void wpl_proto_queue_flush(WplProtoQueue *queue)
{
  take_sent(queue, 0);
  take_batch(queue, present_batch(queue));
}

static void send_batch(WplProtoQueue *queue)
{
  g_autoptr(GError) error = NULL;
  if (!queue->decoder)
    queue->decoder = g_thread_pool_new(decode_batch, queue, 1, TRUE, &error);
  if (error) {
    if (queue->decoder)
      g_thread_pool_free(g_steal_pointer(&queue->decoder), FALSE, TRUE);
    wpl_proto_queue_flush(queue);
    return;
  }
  g_thread_pool_push(queue->decoder, present_batch(queue), NULL);
  queue->n_sent++;
  take_sent(queue, N_BATCHES - 1);
}

void wpl_proto_queue_push(WplProtoQueue *queue, const WplMessage *message, const void *context)
{
  int64_t offset = wpl_proto_stream_place(queue->stream);
  size_t size = (size_t)(message->end - message->at);
  if (size > BATCH_BYTES) {
    wpl_proto_queue_flush(queue);
    hand_over(queue, &(Entry){*message, offset, context});
    return;
  }
  Batch *batch = present_batch(queue);
  if (batch->n_bytes + size > BATCH_BYTES || batch->n_entries == MAX_MESSAGES) {
    send_batch(queue);
    batch = present_batch(queue);
  }
  const uint8_t *copy = memcpy(batch->bytes + batch->n_bytes, message->at, size);
  batch->n_bytes += size;
  batch->entries[batch->n_entries++] =
      (Entry){{copy, copy + size, message->damage}, offset, context};
}
