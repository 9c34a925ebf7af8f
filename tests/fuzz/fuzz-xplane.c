#include "formats/xplane/import.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  fuzz_importer(wpl_xplane_import, data, size);
  return 0;
}
