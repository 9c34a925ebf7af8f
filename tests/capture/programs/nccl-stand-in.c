/* Makes a range in an NVTX domain as NCCL does, with a payload of integers at its start or end. */
#include <nvtx3/nvToolsExtPayload.h>
#include <string.h>

#define MAX_FIELDS 8

static nvtxPayloadData_t describe(nvtxDomainHandle_t domain, int n, const char *const *keys,
                                  const int64_t *values)
{
  nvtxPayloadSchemaEntry_t entries[MAX_FIELDS] = {0};
  for (int i = 0; i < n; i++) {
    entries[i].name = keys[i];
    entries[i].type =
        strstr(keys[i], " ID") ? NVTX_PAYLOAD_ENTRY_TYPE_UINT64 : NVTX_PAYLOAD_ENTRY_TYPE_INT64;
  }
  nvtxPayloadSchemaAttr_t schema = {
      NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
          NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = entries, .numEntries = n};
  return (nvtxPayloadData_t){nvtxPayloadSchemaRegister(domain, &schema), n * sizeof *values,
                             values};
}

void stand_in_push(const char *library, const char *name, int n, const char *const *keys,
                   const int64_t *values);
void stand_in_push(const char *library, const char *name, int n, const char *const *keys,
                   const int64_t *values)
{
  nvtxDomainHandle_t domain = nvtxDomainCreateA(library);
  nvtxPayloadData_t payload = n ? describe(domain, n, keys, values) : (nvtxPayloadData_t){0};
  nvtxDomainRangePushEx(domain, &(nvtxEventAttributes_t){
                                    NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .payloadType = n ? NVTX_PAYLOAD_TYPE_EXT : 0,
                                    .reserved0 = n > 0, .payload.ullValue = (uintptr_t)&payload,
                                    .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                    .message.registered = nvtxDomainRegisterStringA(domain, name)});
}

void stand_in_pop(const char *library, int n, const char *const *keys, const int64_t *values);
void stand_in_pop(const char *library, int n, const char *const *keys, const int64_t *values)
{
  nvtxDomainHandle_t domain = nvtxDomainCreateA(library);
  if (n == 0) {
    nvtxDomainRangePop(domain);
    return;
  }
  nvtxPayloadData_t payload = describe(domain, n, keys, values);
  nvtxRangePopPayload(domain, &payload, 1);
}
