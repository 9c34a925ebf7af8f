/* Reads through the program's pointers, such as those in an NVTX payload. A program that runs alone
 * may never follow them, so they may be wrong without anyone having noticed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WPL_REMEMBERED_PAGES 4

/* The pages that were last found to be readable. Starts as all zeros, and is good for one call. */
typedef struct {
  uintptr_t pages[WPL_REMEMBERED_PAGES];
  unsigned n_found;
} WplMemory;

/* Spares a system call for the page of an address that the caller has read. */
void wpl_memory_trust(WplMemory *memory, const void *address);

/* False if the bytes can't be read. */
bool wpl_memory_read(WplMemory *memory, void *out, uintptr_t address, size_t size);

/* The number of items of `width` bytes before one that is all zeros, or `limit` if that is less.
 * SIZE_MAX if they can't be read. */
size_t wpl_memory_count(WplMemory *memory, uintptr_t address, size_t width, size_t limit);
