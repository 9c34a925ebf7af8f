#include "wire/arena.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

WplBlock *_Atomic wpl_arena_extensions[WPL_N_EXTENSIONS];

int wpl_bitmap_take(_Atomic uint64_t *bitmap, uint32_t n_bits)
{
  for (uint32_t word = 0; word < n_bits / 64; word++) {
    uint64_t taken = atomic_load_explicit(&bitmap[word], memory_order_relaxed);
    while (taken != UINT64_MAX) {
      int bit = __builtin_ctzll(~taken);
      if (atomic_compare_exchange_weak(&bitmap[word], &taken, taken | UINT64_C(1) << bit))
        return (int)word * 64 + bit;
    }
  }
  return -1;
}

void wpl_bitmap_release(_Atomic uint64_t *bitmap, uint32_t bit)
{
  atomic_fetch_and(&bitmap[bit / 64], ~(UINT64_C(1) << bit % 64));
}

static int extension_of(uint32_t index)
{
  return 31 - __builtin_clz(index / WPL_N_OWN_BLOCKS);
}

WplBlock *wpl_arena_block(WplArena *arena, uint32_t number)
{
  uint32_t index = number - 1;
  if (index >= WPL_MAX_BLOCKS)
    return NULL;
  if (index < WPL_N_OWN_BLOCKS)
    return &arena->blocks[index];
  WplBlock *blocks = wpl_arena_extensions[extension_of(index)];
  return blocks ? &blocks[index - (WPL_N_OWN_BLOCKS << extension_of(index))] : NULL;
}

void wpl_arena_attach_extension(WplArena *arena, int extension)
{
  if (wpl_arena_extensions[extension])
    return;
  size_t size = wpl_arena_extension_size(extension);
  WplBlock *none = NULL, *blocks = wpl_segment_attach(arena->extensions[extension], size);
  if (blocks && !atomic_compare_exchange_strong(&wpl_arena_extensions[extension], &none, blocks))
    munmap(blocks, size);
}

uint32_t wpl_arena_take_block(WplArena *arena)
{
  uint32_t number = wpl_bitmap_take(arena->taken_blocks, WPL_MAX_BLOCKS) + 1;
  if (number == 0)
    return 0;
  if (!wpl_arena_block(arena, number))
    wpl_arena_attach_extension(arena, extension_of(number - 1));
  WplBlock *block = wpl_arena_block(arena, number);
  if (!block) {
    wpl_arena_release_block(arena, number);
    return 0;
  }
  atomic_store_explicit(&block->used, 0, memory_order_relaxed);
  atomic_store_explicit(&block->next, 0, memory_order_relaxed);
  return number;
}

void wpl_arena_release_block(WplArena *arena, uint32_t number)
{
  if (number - 1 < WPL_MAX_BLOCKS)
    wpl_bitmap_release(arena->taken_blocks, number - 1);
}

static uint64_t key_of_gpu(const uint8_t uuid[WPL_UUID_SIZE])
{
  uint64_t halves[2];
  memcpy(halves, uuid, sizeof halves);
  return (halves[0] * 31 + halves[1]) * 2 + 1;
}

bool wpl_arena_knows_gpu(const WplArena *arena, const uint8_t uuid[WPL_UUID_SIZE])
{
  for (uint32_t number = 0; number < WPL_MAX_GPUS && arena->gpu_keys[number]; number++)
    if (arena->gpu_keys[number] == key_of_gpu(uuid))
      return true;
  return false;
}

uint32_t wpl_arena_gpu_number(WplArena *arena, const uint8_t uuid[WPL_UUID_SIZE])
{
  uint64_t key = key_of_gpu(uuid);
  uint32_t number = 0;
  for (; number < WPL_MAX_GPUS - 1; number++) {
    uint64_t known = 0;
    if (atomic_compare_exchange_strong(&arena->gpu_keys[number], &known, key) || known == key)
      break;
  }
  return number;
}

void wpl_arena_wake(WplArena *arena)
{
  syscall(SYS_futex, &arena->state, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void wpl_arena_set_level(WplArena *arena, WplLevel level)
{
  arena->state += atomic_exchange(&arena->level, level) != level;
  wpl_arena_wake(arena);
}

void wpl_life_begin(pthread_mutex_t *life)
{
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(life, &attributes) == 0)
    (void)pthread_mutex_trylock(life);
}
