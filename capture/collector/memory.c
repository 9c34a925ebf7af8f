#include "collector/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096
#define NO_SUCH_OPERATION (-1)
#define KERNEL_SIGNAL_SET_SIZE 8

void wpl_memory_trust(WplMemory *memory, const void *address)
{
  memory->pages[memory->n_found++ % WPL_REMEMBERED_PAGES] = (uintptr_t)address / SMALLEST_PAGE;
}

static bool is_page_readable(WplMemory *memory, uintptr_t page)
{
  if (page == 0)
    return false;
  for (size_t i = 0; i < WPL_REMEMBERED_PAGES; i++)
    if (memory->pages[i] == page)
      return true;
  /* The kernel reads the signal set before it refuses the operation, so this changes nothing, and
   * fails with EFAULT on a bad address. Unlike process_vm_readv(), no sandbox forbids it. */
  int saved_errno = errno;
  const void *start = (const void *)(page * SMALLEST_PAGE);
  bool is_readable =
      syscall(SYS_rt_sigprocmask, NO_SUCH_OPERATION, start, NULL, KERNEL_SIGNAL_SET_SIZE) < 0 &&
      errno == EINVAL;
  errno = saved_errno;
  if (is_readable)
    wpl_memory_trust(memory, start);
  return is_readable;
}

static bool is_readable(WplMemory *memory, uintptr_t address, size_t size)
{
  if (size > UINTPTR_MAX - address)
    return false;
  for (uintptr_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
       page++)
    if (!is_page_readable(memory, page))
      return false;
  return true;
}

bool wpl_memory_read(WplMemory *memory, void *out, uintptr_t address, size_t size)
{
  if (size == 0)
    return true;
  if (!is_readable(memory, address, size))
    return false;
  memcpy(out, (const void *)address, size);
  return true;
}

static size_t count_bytes(WplMemory *memory, uintptr_t address, size_t limit)
{
  for (size_t count = 0; count < limit;) {
    size_t in_page = SMALLEST_PAGE - (address + count) % SMALLEST_PAGE;
    size_t size = in_page < limit - count ? in_page : limit - count;
    if (!is_readable(memory, address + count, size))
      return SIZE_MAX;
    size_t length = strnlen((const char *)address + count, size);
    count += length;
    if (length < size)
      return count;
  }
  return limit;
}

size_t wpl_memory_count(WplMemory *memory, uintptr_t address, size_t width, size_t limit)
{
  if (width == 1)
    return count_bytes(memory, address, limit);
  for (size_t count = 0; count < limit; count++, address += width) {
    if (!is_readable(memory, address, width))
      return SIZE_MAX;
    size_t n_zeros = 0;
    while (n_zeros < width && ((const char *)address)[n_zeros] == 0)
      n_zeros++;
    if (n_zeros == width)
      return count;
  }
  return limit;
}
