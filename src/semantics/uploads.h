/* What an upload holds, where the collector has looked at it. */
#pragma once

#include "report/links.h"

typedef struct {
  /* Of a batch of padded rows, and else 0: their number, and the shares of a row's length that are
   * no padding. */
  int64_t n_rows;
  double longest, mean;
  gboolean is_unpadded; /* it has no filler at either end */
  gboolean is_compared, repeats;
} WplUploadLook;

WplUploadLook wpl_upload_look(WplReport *report, const WplFound *call);
