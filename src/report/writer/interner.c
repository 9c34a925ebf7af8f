#include "report/writer/interner-private.h"

#include "base/background.h"
#include "report/secrets.h"

#include <xxhash.h>

#define MIN_SLOTS 1024
/* Traces that give each event its own arguments would fill an exact table. */
#define RECENT_ARGS_SLOTS 65536
#define STORED_AT_ONCE_BYTES (256 << 10)

typedef struct {
  uint64_t high;
  uint32_t low;
  uint32_t id; /* 0: the slot is free */
} Slot;

typedef struct {
  Slot *slots;
  size_t n_slots, n_used;
} HashTable;

typedef struct {
  HashTable ids;
  WplBlobBuffer page;
  uint32_t n_entries;
} Dictionary;

typedef struct {
  WplDictionary dictionary;
  uint32_t number;
  WplBlobBuffer buffer;
} Page;

struct WplInterner {
  WplStore *store;
  /* Of Page. Full ones gather, and are then compressed and stored in the background. */
  GArray *full_pages, *storing_pages;
  size_t n_full_bytes;
  WplBackground storer;
  Dictionary dictionaries[WPL_N_DICTIONARIES];
  GByteArray *label_kinds;
  GArray *frame_depths; /* of uint16_t, by id */
  uint64_t n_cut;
  /* The entry that is being looked up. The last argument may begin just within the limit. */
  uint8_t *entry_end;
  uint8_t entry[WPL_MAX_ARGS_BYTES + 3 * WPL_MAX_TEXT_BYTES];
};

static size_t entry_size(const WplInterner *interner)
{
  return (size_t)(interner->entry_end - interner->entry);
}

static Slot hash_entry(const WplInterner *interner)
{
  XXH128_hash_t hash = XXH3_128bits(interner->entry, entry_size(interner));
  return (Slot){hash.high64, (uint32_t)hash.low64, 0};
}

static gboolean holds(const Slot *slot, Slot wanted)
{
  return slot->id && slot->high == wanted.high && slot->low == wanted.low;
}

static Slot *probe(const HashTable *table, Slot wanted)
{
  size_t at = wanted.high & (table->n_slots - 1);
  while (table->slots[at].id && !holds(&table->slots[at], wanted))
    at = (at + 1) & (table->n_slots - 1);
  return &table->slots[at];
}

static void remember(HashTable *table, Slot slot)
{
  if (4 * ++table->n_used > 3 * table->n_slots) {
    HashTable larger = {g_new0(Slot, 2 * table->n_slots), 2 * table->n_slots, table->n_used};
    for (size_t i = 0; i < table->n_slots; i++)
      if (table->slots[i].id)
        *probe(&larger, table->slots[i]) = table->slots[i];
    g_free(table->slots);
    *table = larger;
  }
  *probe(table, slot) = slot;
}

static void clear_page(void *page)
{
  wpl_blob_buffer_clear(&((Page *)page)->buffer);
}

static GArray *new_pages(void)
{
  GArray *pages = g_array_new(FALSE, FALSE, sizeof(Page));
  g_array_set_clear_func(pages, clear_page);
  return pages;
}

WplInterner *wpl_interner_new(WplStore *store)
{
  WplInterner *interner = g_new0(WplInterner, 1);
  interner->store = store;
  interner->full_pages = new_pages();
  interner->storing_pages = new_pages();
  for (WplDictionary which = 0; which < WPL_N_DICTIONARIES; which++) {
    size_t n_slots = which == WPL_DICTIONARY_ARGS ? RECENT_ARGS_SLOTS : MIN_SLOTS;
    interner->dictionaries[which].ids = (HashTable){g_new0(Slot, n_slots), n_slots, 0};
    interner->dictionaries[which].page = wpl_blob_buffer_new();
  }
  interner->label_kinds = g_byte_array_append(g_byte_array_new(), &(uint8_t){WPL_KIND_SLICE}, 1);
  interner->frame_depths = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint16_t)), 1);
  return interner;
}

void wpl_interner_free(WplInterner *interner)
{
  wpl_background_clear(&interner->storer);
  g_array_unref(interner->full_pages);
  g_array_unref(interner->storing_pages);
  for (WplDictionary which = 0; which < WPL_N_DICTIONARIES; which++) {
    g_free(interner->dictionaries[which].ids.slots);
    wpl_blob_buffer_clear(&interner->dictionaries[which].page);
  }
  g_byte_array_unref(interner->label_kinds);
  g_array_unref(interner->frame_depths);
  g_free(interner);
}

static void store_pages(void *data)
{
  WplInterner *interner = data;
  for (guint i = 0; i < interner->storing_pages->len; i++) {
    Page *page = &g_array_index(interner->storing_pages, Page, i);
    WplBlobId blob = wpl_store_put(interner->store, &page->buffer, WPL_BLOB_ZSTD);
    wpl_store_put_page(interner->store, page->dictionary, page->number, blob);
  }
}

static void take_full_pages(WplInterner *interner)
{
  wpl_background_wait(&interner->storer);
  GArray *stored = interner->storing_pages;
  interner->storing_pages = interner->full_pages;
  interner->full_pages = g_array_set_size(stored, 0);
  interner->n_full_bytes = 0;
}

static void flush_page(WplInterner *interner, WplDictionary which)
{
  Dictionary *dictionary = &interner->dictionaries[which];
  guint size = dictionary->page.bytes->len;
  if (size == 0)
    return;
  Page page = {which, dictionary->n_entries >> WPL_PAGE_SHIFT(which), dictionary->page};
  g_array_append_val(interner->full_pages, page);
  dictionary->page = (WplBlobBuffer){g_byte_array_sized_new(size)};
  interner->n_full_bytes += size;
  if (interner->n_full_bytes >= STORED_AT_ONCE_BYTES) {
    take_full_pages(interner);
    wpl_background_start(&interner->storer, store_pages, interner);
  }
}

static uint32_t append_entry(WplInterner *interner, WplDictionary which)
{
  Dictionary *dictionary = &interner->dictionaries[which];
  if ((dictionary->n_entries + 1) % (1u << WPL_PAGE_SHIFT(which)) == 0)
    flush_page(interner, which);
  g_byte_array_append(dictionary->page.bytes, interner->entry, (guint)entry_size(interner));
  return ++dictionary->n_entries;
}

static void put_text(WplInterner *interner, const char *text)
{
  interner->n_cut += !wpl_bytes_write_text(&interner->entry_end, text);
}

static void put_number(WplInterner *interner, uint64_t number)
{
  interner->entry_end = wpl_bytes_write_varint(interner->entry_end, number);
}

WplLabelId wpl_interner_label(WplInterner *interner, const WplLabel *label)
{
  HashTable *ids = &interner->dictionaries[WPL_DICTIONARY_LABELS].ids;
  interner->entry_end = interner->entry;
  uint8_t kind = (unsigned)label->kind < WPL_N_KINDS ? label->kind : WPL_KIND_SLICE;
  put_number(interner, kind);
  put_number(interner, label->variant);
  put_text(interner, label->name);
  put_text(interner, g_strcmp0(label->short_name, label->name) ? label->short_name : "");
  put_text(interner, label->domain);
  uint8_t *color = interner->entry_end;
  put_number(interner, label->color);
  Slot exact = hash_entry(interner);
  WplLabelId known = probe(ids, exact)->id;
  if (known)
    return known;

  interner->entry_end = color;
  Slot any_color = hash_entry(interner);
  put_number(interner, label->color);
  WplLabelId base = probe(ids, any_color)->id;
  put_number(interner, base);
  exact.id = any_color.id = append_entry(interner, WPL_DICTIONARY_LABELS);
  remember(ids, exact);
  if (!base)
    remember(ids, any_color);
  g_byte_array_append(interner->label_kinds, &kind, 1);
  return exact.id;
}

WplStackId wpl_interner_frame(WplInterner *interner, const WplFrame *frame)
{
  WplStackId caller = frame->caller < interner->frame_depths->len ? frame->caller : 0;
  uint16_t depth = g_array_index(interner->frame_depths, uint16_t, caller) + 1;
  if (depth > WPL_MAX_STACK_DEPTH) {
    interner->n_cut++;
    return caller;
  }
  HashTable *ids = &interner->dictionaries[WPL_DICTIONARY_FRAMES].ids;
  interner->entry_end = interner->entry;
  put_number(interner, caller);
  put_number(interner, MIN((unsigned)frame->kind, WPL_FRAME_UNRESOLVED));
  put_number(interner, frame->line);
  put_text(interner, frame->function);
  gboolean has_file = frame->line && frame->kind == WPL_FRAME_NATIVE && frame->file &&
                      *frame->file && g_strcmp0(frame->file, frame->module) != 0;
  g_autofree char *both =
      has_file ? g_strjoin("\n", frame->module ? frame->module : "", frame->file, NULL) : NULL;
  put_text(interner, both ? both : frame->module);
  Slot slot = hash_entry(interner);
  slot.id = probe(ids, slot)->id;
  if (!slot.id) {
    slot.id = append_entry(interner, WPL_DICTIONARY_FRAMES);
    remember(ids, slot);
    g_array_append_val(interner->frame_depths, depth);
  }
  return slot.id;
}

/* Each argument is 1 + its type, its key and its value; a 0 ends the set. */
WplArgsId wpl_interner_args(WplInterner *interner, const WplArg *args, size_t n_args)
{
  if (n_args == 0)
    return 0;
  interner->entry_end = interner->entry;
  for (const WplArg *arg = args; arg < args + n_args; arg++) {
    if (entry_size(interner) > WPL_MAX_ARGS_BYTES) {
      interner->n_cut++;
      break;
    }
    put_number(interner, 1 + arg->type);
    put_text(interner, arg->key);
    if (arg->type == WPL_ARG_TEXT || arg->type == WPL_ARG_JSON) {
      g_autofree char *masked = wpl_mask_arg(arg);
      put_text(interner, masked ? masked : arg->text);
    } else {
      put_number(interner, wpl_zigzag(arg->unsigned_integer));
    }
  }
  put_number(interner, 0);

  Slot wanted = hash_entry(interner);
  Slot *slot =
      &interner->dictionaries[WPL_DICTIONARY_ARGS].ids.slots[wanted.high % RECENT_ARGS_SLOTS];
  if (!holds(slot, wanted)) {
    wanted.id = append_entry(interner, WPL_DICTIONARY_ARGS);
    *slot = wanted;
  }
  return slot->id;
}

uint32_t wpl_interner_count(const WplInterner *interner, WplDictionary dictionary)
{
  return interner->dictionaries[dictionary].n_entries;
}

const uint8_t *wpl_interner_label_kinds(const WplInterner *interner)
{
  return interner->label_kinds->data;
}

uint64_t wpl_interner_n_cut(const WplInterner *interner)
{
  return interner->n_cut;
}

void wpl_interner_finish(WplInterner *interner)
{
  for (WplDictionary which = 0; which < WPL_N_DICTIONARIES; which++)
    flush_page(interner, which);
  take_full_pages(interner);
  store_pages(interner);
  g_autoptr(sqlite3_stmt) insert =
      wpl_store_prepare(interner->store, "INSERT INTO dictionaries VALUES (?, ?)");
  for (WplDictionary which = 0; which < WPL_N_DICTIONARIES; which++)
    wpl_store_insert(interner->store, insert,
                     (int64_t[]){which, interner->dictionaries[which].n_entries}, 2);
}
