#include "wire/records.h"

#include <string.h>

static const struct {
  uint8_t struct_size;
  bool has_texts;
} layouts[WPL_N_RECORD_TYPES] = {
    [WPL_RECORD_BEGIN] = {sizeof(WplBeginRecord)},
    [WPL_RECORD_END] = {sizeof(WplRecord)},
    [WPL_RECORD_CHECKPOINT] = {sizeof(WplRecord)},
    [WPL_RECORD_ORIGIN] = {sizeof(WplOriginRecord)},
    [WPL_RECORD_INFO] = {sizeof(WplRecord), true},
    [WPL_RECORD_DIAGNOSTIC] = {sizeof(WplDiagnosticRecord), true},
    [WPL_RECORD_PROCESS] = {sizeof(WplProcessRecord), true},
    [WPL_RECORD_THREAD] = {sizeof(WplRecord), true},
    [WPL_RECORD_FRAME] = {sizeof(WplFrameRecord), true},
    [WPL_RECORD_STREAM_NAME] = {sizeof(WplStreamNameRecord), true},
    [WPL_RECORD_GRAPH_ORIGIN] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_OS_CALL] = {sizeof(WplCallRecord), true},
    [WPL_RECORD_RUNTIME_CALL] = {sizeof(WplCallRecord), true},
    [WPL_RECORD_DRIVER_CALL] = {sizeof(WplCallRecord), true},
    [WPL_RECORD_NVTX] = {sizeof(WplNvtxRecord), true},
    [WPL_RECORD_OVERHEAD] = {sizeof(WplRecord), true},
    [WPL_RECORD_SAMPLE] = {sizeof(WplSampleRecord)},
    [WPL_RECORD_THREAD_STATE] = {sizeof(WplThreadStateRecord)},
    [WPL_RECORD_COUNTER] = {sizeof(WplCounterRecord), true},
    [WPL_RECORD_COUNTED_SAMPLE] = {sizeof(WplCountedSampleRecord)},
    [WPL_RECORD_EVENT] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_GPU] = {sizeof(WplGpuRecord), true},
    [WPL_RECORD_KERNEL] = {sizeof(WplKernelRecord), true},
    [WPL_RECORD_DETAILED_KERNEL] = {sizeof(WplDetailedKernelRecord), true},
    [WPL_RECORD_COPY] = {sizeof(WplTransferRecord)},
    [WPL_RECORD_MEMSET] = {sizeof(WplTransferRecord)},
    [WPL_RECORD_GRAPH] = {sizeof(WplGpuHeader)},
    [WPL_RECORD_ESTIMATED_GRAPH] = {sizeof(WplGpuHeader)},
    [WPL_RECORD_SYNC] = {sizeof(WplSyncRecord)},
    [WPL_RECORD_EVENT_WAIT] = {sizeof(WplEventWaitRecord)},
    [WPL_RECORD_ALLOCATION] = {sizeof(WplAllocationRecord)},
    [WPL_RECORD_DESCRIPTION] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_DESCRIBED_OPEN] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_EVENT_OPEN] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_EVENT_CLOSE] = {sizeof(WplCloseRecord)},
    [WPL_RECORD_EVENT_AMEND] = {sizeof(WplEventRecord), true},
    [WPL_RECORD_GRAPH_NODE] = {sizeof(WplGraphNodeRecord)},
    [WPL_RECORD_CALL_SITE] = {sizeof(WplCallSiteRecord)},
    [WPL_RECORD_TRIGGER] = {sizeof(WplTriggerRecord)},
    [WPL_RECORD_MODULE] = {sizeof(WplModuleRecord), true},
    [WPL_RECORD_BACKTRACE] = {sizeof(WplBacktraceRecord)},
    [WPL_RECORD_PYTHON_FRAME] = {sizeof(WplPythonFrameRecord), true},
    [WPL_RECORD_PYTHON_STACK] = {sizeof(WplPythonStackRecord)},
    [WPL_RECORD_GIL_WAIT] = {sizeof(WplCallRecord)},
};

size_t wpl_record_struct_size(unsigned type)
{
  return type < WPL_N_RECORD_TYPES ? layouts[type].struct_size : 0;
}

bool wpl_record_is_sound(const WplRecord *record, size_t available)
{
  if (available < sizeof *record || record->size < sizeof *record || record->size > available ||
      record->size > WPL_MAX_RECORD_SIZE || record->size % WPL_RECORD_ALIGNMENT != 0)
    return false;
  if (record->type >= WPL_N_RECORD_TYPES)
    return true;
  size_t struct_size = layouts[record->type].struct_size;
  if (!layouts[record->type].has_texts)
    return record->size >= struct_size;
  return record->size > struct_size && ((const char *)record)[record->size - 1] == '\0';
}

const char *wpl_record_text(const WplRecord *record, unsigned index)
{
  const char *text = (const char *)record + layouts[record->type].struct_size;
  const char *end = (const char *)record + record->size;
  for (; index > 0 && text < end; index--)
    text += strlen(text) + 1;
  return text < end ? text : "";
}

size_t wpl_record_measure(const WplRecord *head, WplTexts *texts)
{
  /* What a long text leaves for each of those after it. */
  const size_t reserve = 1024;
  size_t size = layouts[head->type].struct_size;
  for (size_t i = 0; i < WPL_MAX_RECORD_TEXTS && texts->items[i]; i++) {
    size_t limit = WPL_MAX_RECORD_SIZE - size - (WPL_MAX_RECORD_TEXTS - i) * reserve;
    texts->lengths[i] = *texts->items[i] ? strnlen(texts->items[i], limit) : 0;
    size += texts->lengths[i] + 1;
  }
  return wpl_record_padded(size);
}

void wpl_record_assemble(WplRecord *out, size_t size, const WplRecord *head, const WplTexts *texts)
{
  size_t struct_size = layouts[head->type].struct_size;
  memset((char *)out + size - WPL_RECORD_ALIGNMENT, 0, WPL_RECORD_ALIGNMENT);
  memcpy(out, head, struct_size);
  out->size = size;
  char *next = (char *)out + struct_size;
  for (size_t i = 0; i < WPL_MAX_RECORD_TEXTS && texts->items[i]; i++) {
    next = mempcpy(next, texts->items[i], texts->lengths[i]);
    *next++ = '\0';
  }
}
