/* Preloaded, this tells ThreadSanitizer what GLib does. GLib is not instrumented and its locks are
 * bare futexes, so without this a guarded access looks like a race, and a race on a container goes
 * unseen. Each function says what the real one guarantees, and no more. Nothing is suppressed. */
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#pragma GCC visibility push(default)

void __tsan_read1(void *address);
void __tsan_write1(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define REAL(name)                                                                                 \
  __extension__({                                                                                  \
    static void *_Atomic real;                                                                     \
    (__typeof__(&(name)))(real ? real : (real = dlsym(RTLD_NEXT, #name)));                         \
  })

/* GLib allocates and frees the nodes of its queues under locks of its own. */
#define UNWATCHED(statement)                                                                       \
  do {                                                                                             \
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);                                                 \
    statement;                                                                                     \
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);                                                   \
  } while (0)

void g_mutex_lock(GMutex *mutex)
{
  REAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
  __tsan_release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *condition, GMutex *mutex)
{
  __tsan_release(mutex);
  REAL(g_cond_wait)(condition, mutex);
  __tsan_acquire(mutex);
}

typedef struct {
  GOnce *once;
  GThreadFunc function;
  void *data;
} Once;

static void *run_once(void *data)
{
  const Once *call = data;
  void *result = call->function(call->data);
  __tsan_release((void *)&call->once->status);
  return result;
}

/* Its callers look at the status first, with an atomic load. */
void *g_once_impl(GOnce *once, GThreadFunc function, void *data)
{
  void *result = REAL(g_once_impl)(once, run_once, &(Once){once, function, data});
  __tsan_acquire((void *)&once->status);
  return result;
}

gboolean(g_once_init_enter)(volatile void *location)
{
  gboolean is_first;
  UNWATCHED(is_first = REAL(g_once_init_enter)(location));
  __tsan_acquire((void *)location);
  return is_first;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
  __tsan_release((void *)location);
  UNWATCHED(REAL(g_once_init_leave)(location, result));
}

/* The first caller makes the text, under a lock that later ones take too. */
const char *g_get_user_cache_dir(void)
{
  const char *folder;
  UNWATCHED(folder = REAL(g_get_user_cache_dir)());
  return folder;
}

void g_async_queue_push(GAsyncQueue *queue, void *item)
{
  __tsan_release(queue);
  UNWATCHED(REAL(g_async_queue_push)(queue, item));
}

void *g_async_queue_pop(GAsyncQueue *queue)
{
  void *item;
  UNWATCHED(item = REAL(g_async_queue_pop)(queue));
  __tsan_acquire(queue);
  return item;
}

/* A pool's `user_data` is made to point to one of these. */
typedef struct {
  GFunc function;
  void *data;
  char pushed, done; /* only their addresses matter */
} Pool;

static void run_job(void *job, void *data)
{
  Pool *pool = data;
  __tsan_acquire(&pool->pushed);
  pool->function(job, pool->data);
  __tsan_release(&pool->done);
}

GThreadPool *g_thread_pool_new(GFunc function, void *data, int max_threads, gboolean exclusive,
                               GError **error)
{
  Pool *pool = g_memdup2(&(Pool){function, data}, sizeof *pool);
  GThreadPool *made;
  UNWATCHED(made = REAL(g_thread_pool_new)(run_job, pool, max_threads, exclusive, error));
  return made;
}

/* GLib may leave it to a pool's last thread to free the pool, under a lock of its own. */
__attribute__((no_sanitize("thread"), noinline)) static Pool *own_part(const GThreadPool *pool)
{
  return pool->user_data;
}

gboolean g_thread_pool_push(GThreadPool *pool, void *job, GError **error)
{
  __tsan_release(&own_part(pool)->pushed);
  gboolean was_pushed;
  UNWATCHED(was_pushed = REAL(g_thread_pool_push)(pool, job, error));
  return was_pushed;
}

void g_thread_pool_free(GThreadPool *pool, gboolean immediate, gboolean wait)
{
  Pool *own = own_part(pool);
  UNWATCHED(REAL(g_thread_pool_free)(pool, immediate, wait));
  if (wait)
    __tsan_acquire(&own->done);
}

/* A call on a container counts as a read or a write of its first byte. */
#define WATCH(access, type, name, parameters, arguments)                                           \
  type(name) parameters                                                                            \
  {                                                                                                \
    __tsan_##access##1(self);                                                                      \
    return REAL(name) arguments;                                                                   \
  }

WATCH(read, void *, g_hash_table_lookup, (GHashTable * self, const void *key), (self, key))
WATCH(read, gboolean, g_hash_table_contains, (GHashTable * self, const void *key), (self, key))
WATCH(write, gboolean, g_hash_table_add, (GHashTable * self, void *key), (self, key))
WATCH(write, gboolean, g_hash_table_remove, (GHashTable * self, const void *key), (self, key))
WATCH(write, gboolean, g_hash_table_insert, (GHashTable * self, void *key, void *value),
      (self, key, value))
WATCH(write, gboolean, g_hash_table_replace, (GHashTable * self, void *key, void *value),
      (self, key, value))
WATCH(write, GArray *, g_array_append_vals, (GArray * self, const void *items, guint count),
      (self, items, count))
WATCH(write, GArray *, g_array_set_size, (GArray * self, guint size), (self, size))
WATCH(write, void, g_ptr_array_add, (GPtrArray * self, void *item), (self, item))
