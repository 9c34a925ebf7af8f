#include "report/store/store-private.h"

#include "base/error.h"
#include "base/i18n.h"
#include "report/store/schema-private.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <xxhash.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1
#define CHECKSUM_BYTES 4
#define MAX_PAGES_TO_SHRINK 2048

typedef enum {
  GET_BLOB,
  PUT_BLOB,
  GET_TILE,
  PUT_TILE,
  GET_PAGE,
  PUT_PAGE,
  N_STATEMENTS,
} Statement;

static const char *const statement_sql[N_STATEMENTS] = {
    "SELECT data FROM blobs WHERE id = ?",
    "INSERT INTO blobs (data) VALUES (?)",
    "SELECT blob FROM tiles WHERE lane = ? AND level = ? AND number = ?",
    "INSERT INTO tiles VALUES (?, ?, ?, ?)",
    "SELECT blob FROM pages WHERE dictionary = ? AND number = ?",
    "INSERT INTO pages VALUES (?, ?, ?)",
};

struct WplStore {
  char *path;
  GError *error; /* set once, atomically */
  GMutex lock;   /* over `db` and `statements`; compression happens outside it */
  sqlite3 *db;
  GMappedFile *mapping; /* what `db` reads, in place of an open file; nullable */
  sqlite3_stmt *statements[N_STATEMENTS];
};

static atomic_uint n_stores;

/* zstd's contexts are dear to make, so each thread keeps its own for all stores. */
typedef struct {
  ZSTD_CCtx *compressor;
  ZSTD_DCtx *decompressor;
} Codecs;

static void free_codecs(void *data)
{
  Codecs *codecs = data;
  ZSTD_freeCCtx(codecs->compressor);
  ZSTD_freeDCtx(codecs->decompressor);
  g_free(codecs);
}

static Codecs *thread_codecs(void)
{
  static GPrivate key = G_PRIVATE_INIT(free_codecs);
  Codecs *codecs = g_private_get(&key);
  if (!codecs) {
    codecs = g_new(Codecs, 1);
    *codecs = (Codecs){ZSTD_createCCtx(), ZSTD_createDCtx()};
    if (!codecs->compressor || !codecs->decompressor)
      g_error("out of memory");
    g_private_set(&key, codecs);
  }
  return codecs;
}

static WplStore *wrap(sqlite3 *db, const char *path)
{
  if (!db)
    return NULL;
  WplStore *store = g_atomic_rc_box_new0(WplStore);
  store->path = g_strdup(path);
  store->db = db;
  n_stores++;
  g_mutex_init(&store->lock);
  return store;
}

WplStore *wpl_store_create(const char *path, const char *shown_path, GError **error)
{
  return wrap(wpl_schema_create(path, shown_path, error), shown_path);
}

/* A job can have more ranks than a process may open files. A mapping needs no descriptor, and like
 * one it outlasts the file's removal from the cache; but it turns a failing disk into a signal, so
 * it is the second choice. */
static gboolean may_hold_descriptor(void)
{
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) != 0 || n_stores < limit.rlim_cur / 4;
}

WplStore *wpl_store_open(const char *path, GError **error)
{
  g_autoptr(GMappedFile) mapping =
      may_hold_descriptor() ? NULL : g_mapped_file_new(path, FALSE, NULL);
  WplStore *store = wrap(wpl_schema_open(path, mapping, error), path);
  if (store)
    store->mapping = g_steal_pointer(&mapping);
  return store;
}

/* Tables and blobs leave the ends of pages empty, which is a seventh of a small report and most of
 * a tiny one. A large one keeps its large pages, which are quicker to read. */
static int shrink_if_small(WplStore *store)
{
  g_autoptr(sqlite3_stmt) count = wpl_store_prepare(store, "PRAGMA page_count");
  if (!wpl_store_step(store, count) || sqlite3_column_int64(count, 0) > MAX_PAGES_TO_SHRINK)
    return SQLITE_OK;
  sqlite3_reset(count);
  return sqlite3_exec(store->db, "PRAGMA temp_store = MEMORY; PRAGMA page_size = 1024; VACUUM",
                      NULL, NULL, NULL);
}

gboolean wpl_store_commit(WplStore *store, GError **error)
{
  if (wpl_store_check(store, NULL) &&
      (sqlite3_exec(store->db, "COMMIT", NULL, NULL, NULL) != SQLITE_OK ||
       shrink_if_small(store) != SQLITE_OK))
    wpl_store_fail(store, wpl_schema_error(store->db, store->path));
  return wpl_store_check(store, error);
}

WplStore *wpl_store_ref(WplStore *store)
{
  return g_atomic_rc_box_acquire(store);
}

static void clear_store(void *data)
{
  WplStore *store = data;
  for (size_t i = 0; i < N_STATEMENTS; i++)
    sqlite3_finalize(store->statements[i]);
  sqlite3_close(store->db);
  g_clear_pointer(&store->mapping, g_mapped_file_unref);
  n_stores--;
  g_mutex_clear(&store->lock);
  g_clear_error(&store->error);
  g_free(store->path);
}

void wpl_store_unref(WplStore *store)
{
  g_atomic_rc_box_release_full(store, clear_store);
}

const char *wpl_store_path(const WplStore *store)
{
  return store->path;
}

void wpl_store_fail(WplStore *store, GError *error)
{
  if (!g_atomic_pointer_compare_and_exchange(&store->error, NULL, error))
    g_error_free(error);
}

void wpl_store_damaged(WplStore *store, const char *what)
{
  GError *error = NULL;
  wpl_error_in_file(&error, WPL_ERROR_DAMAGED, store->path, _("the report is damaged (%s)"), what);
  wpl_store_fail(store, error);
}

gboolean wpl_store_check(WplStore *store, GError **error)
{
  const GError *kept = g_atomic_pointer_get(&store->error);
  if (kept && error)
    g_propagate_error(error, g_error_copy(kept));
  return !kept;
}

sqlite3_stmt *wpl_store_prepare(WplStore *store, const char *sql)
{
  sqlite3_stmt *statement = NULL;
  if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK)
    wpl_store_fail(store, wpl_schema_error(store->db, store->path));
  return statement;
}

gboolean wpl_store_step(WplStore *store, sqlite3_stmt *statement)
{
  int status = statement ? sqlite3_step(statement) : SQLITE_DONE;
  if (status != SQLITE_ROW && status != SQLITE_DONE)
    wpl_store_fail(store, wpl_schema_error(store->db, store->path));
  return status == SQLITE_ROW;
}

static void bind_numbers(sqlite3_stmt *statement, const int64_t *numbers, size_t n)
{
  for (size_t i = 0; statement && i < n; i++)
    sqlite3_bind_int64(statement, (int)i + 1, numbers[i]);
}

void wpl_store_insert(WplStore *store, sqlite3_stmt *statement, const int64_t *numbers, size_t n)
{
  /* With no journal, a file is in no state to be written to after a failure. */
  if (!wpl_store_check(store, NULL))
    return;
  bind_numbers(statement, numbers, n);
  wpl_store_step(store, statement);
  sqlite3_reset(statement);
}

/* Call with the lock held. NULL on failure. */
static sqlite3_stmt *statement_for(WplStore *store, Statement which)
{
  if (!store->statements[which])
    store->statements[which] = wpl_store_prepare(store, statement_sql[which]);
  return store->statements[which];
}

static void append_frame(GByteArray *out, const uint8_t *bytes, size_t length)
{
  guint offset = out->len;
  size_t room = ZSTD_compressBound(length);
  g_byte_array_set_size(out, offset + (guint)room);
  size_t used = ZSTD_compressCCtx(thread_codecs()->compressor, out->data + offset, room, bytes,
                                  length, COMPRESSION_LEVEL);
  if (ZSTD_isError(used))
    g_error("zstd: %s", ZSTD_getErrorName(used));
  g_byte_array_set_size(out, offset + (guint)used);
}

static uint32_t checksum(const uint8_t *sealed, size_t length)
{
  return GUINT32_TO_LE((uint32_t)XXH3_64bits(sealed + CHECKSUM_BYTES, length - CHECKSUM_BYTES));
}

static GByteArray *seal(const WplBlobBuffer *buffer, WplBlobCoding coding)
{
  const GByteArray *bytes = buffer->bytes;
  GByteArray *sealed = g_byte_array_sized_new(bytes->len + 256);
  g_byte_array_set_size(sealed, CHECKSUM_BYTES);
  wpl_bytes_put_varint(sealed, coding);
  wpl_bytes_put_varint(sealed, bytes->len);
  if (coding == WPL_BLOB_RAW) {
    g_byte_array_append(sealed, bytes->data, bytes->len);
  } else {
    guint done = 0;
    for (guint i = 0; done < bytes->len; i++) {
      /* What follows the last cut is a few bytes, and joins the frame before it. */
      guint end = i + 1 < buffer->n_cuts ? buffer->cuts[i] : bytes->len;
      append_frame(sealed, bytes->data + done, end - done);
      done = end;
    }
  }
  uint32_t sum = checksum(sealed->data, sealed->len);
  memcpy(sealed->data, &sum, CHECKSUM_BYTES);
  return sealed;
}

static GByteArray *unseal(const GByteArray *sealed)
{
  if (sealed->len < CHECKSUM_BYTES)
    return NULL;
  uint32_t sum = checksum(sealed->data, sealed->len);
  if (memcmp(sealed->data, &sum, CHECKSUM_BYTES) != 0)
    return NULL;
  WplBytes in = wpl_bytes_over(sealed);
  wpl_bytes_take(&in, CHECKSUM_BYTES);
  WplBlobCoding coding = (WplBlobCoding)wpl_bytes_below(&in, WPL_BLOB_ZSTD + 1);
  guint size = (guint)wpl_bytes_below(&in, WPL_MAX_BLOB_BYTES + 1);
  size_t left = (size_t)(in.end - in.at);
  if (in.failed || size == 0 || (coding == WPL_BLOB_RAW && left != size))
    return NULL;

  g_autoptr(GByteArray) bytes = g_byte_array_new_take(g_malloc(size), size);
  if (coding == WPL_BLOB_RAW)
    memcpy(bytes->data, in.at, size);
  else if (ZSTD_decompressDCtx(thread_codecs()->decompressor, bytes->data, size, in.at, left) !=
           size)
    return NULL;
  return g_steal_pointer(&bytes);
}

WplBlobId wpl_store_put(WplStore *store, WplBlobBuffer *buffer, WplBlobCoding coding)
{
  g_autoptr(GByteArray) sealed = seal(buffer, coding);
  g_byte_array_set_size(buffer->bytes, 0);
  buffer->n_cuts = 0;

  g_mutex_lock(&store->lock);
  sqlite3_stmt *statement = statement_for(store, PUT_BLOB);
  if (statement)
    sqlite3_bind_blob(statement, 1, sealed->data, (int)sealed->len, SQLITE_STATIC);
  wpl_store_insert(store, statement, NULL, 0);
  WplBlobId blob = sqlite3_last_insert_rowid(store->db);
  g_mutex_unlock(&store->lock);
  return blob;
}

GByteArray *wpl_store_get(WplStore *store, WplBlobId blob)
{
  g_autoptr(GByteArray) sealed = g_byte_array_new();
  g_mutex_lock(&store->lock);
  sqlite3_stmt *statement = statement_for(store, GET_BLOB);
  bind_numbers(statement, &blob, 1);
  if (wpl_store_step(store, statement)) {
    const uint8_t *data = sqlite3_column_blob(statement, 0);
    g_byte_array_append(sealed, data, data ? (guint)sqlite3_column_bytes(statement, 0) : 0);
  }
  sqlite3_reset(statement);
  g_mutex_unlock(&store->lock);

  GByteArray *bytes = unseal(sealed);
  if (!bytes)
    wpl_store_damaged(store, _("a block is missing or fails its checksum"));
  return bytes;
}

static void put_row(WplStore *store, Statement which, const int64_t *numbers, size_t n)
{
  g_mutex_lock(&store->lock);
  wpl_store_insert(store, statement_for(store, which), numbers, n);
  g_mutex_unlock(&store->lock);
}

static WplBlobId find_blob(WplStore *store, Statement which, const int64_t *key, size_t n)
{
  g_mutex_lock(&store->lock);
  sqlite3_stmt *statement = statement_for(store, which);
  bind_numbers(statement, key, n);
  WplBlobId blob = wpl_store_step(store, statement) ? sqlite3_column_int64(statement, 0) : 0;
  sqlite3_reset(statement);
  g_mutex_unlock(&store->lock);
  return blob;
}

void wpl_store_put_tile(WplStore *store, uint32_t lane, int level, int64_t index, WplBlobId blob)
{
  put_row(store, PUT_TILE, (int64_t[]){lane, level, index, blob}, 4);
}

WplBlobId wpl_store_find_tile(WplStore *store, uint32_t lane, int level, int64_t index)
{
  return find_blob(store, GET_TILE, (int64_t[]){lane, level, index}, 3);
}

void wpl_store_put_page(WplStore *store, WplDictionary dictionary, uint32_t page, WplBlobId blob)
{
  put_row(store, PUT_PAGE, (int64_t[]){dictionary, page, blob}, 3);
}

WplBlobId wpl_store_find_page(WplStore *store, WplDictionary dictionary, uint32_t page)
{
  return find_blob(store, GET_PAGE, (int64_t[]){dictionary, page}, 2);
}
