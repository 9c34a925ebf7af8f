/* Decodes messages on another thread, a little ahead of the one that reads them. They come back in
 * order, on the calling thread, and read as any message does. */
#pragma once

#include "formats/protobuf/stream.h"

/* Lists the fields that are messages worth decoding too, up to one whose key is 0. */
typedef struct WplShape {
  uint32_t key;
  const struct WplShape *inner; /* nullable */
} WplShape;

/* Damage in the message is the stream's, at the place where the message was loaded. */
typedef void (*WplMessageFunc)(const WplMessage *message, const void *context, void *user_data);

typedef struct WplProtoQueue WplProtoQueue;

WplProtoQueue *wpl_proto_queue_new(WplProtoStream *stream, const WplShape *shape,
                                   WplMessageFunc take, void *user_data);
/* Flush it first. */
void wpl_proto_queue_free(WplProtoQueue *queue);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WplProtoQueue, wpl_proto_queue_free)

/* Copies the message that the stream has just loaded, and may hand over earlier ones. */
void wpl_proto_queue_push(WplProtoQueue *queue, const WplMessage *message, const void *context);
void wpl_proto_queue_flush(WplProtoQueue *queue);
