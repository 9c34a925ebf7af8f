/* How the triggers of `--mode=watch` are read. */
#pragma once

#include "record/option-values.h"

WplOptionReader wpl_read_watch_trigger; /* into a WplWatchOptions */
