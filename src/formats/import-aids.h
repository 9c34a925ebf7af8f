/* What the importers of several formats share. */
#pragma once

#include "formats/files/packed.h"
#include "report/writer/writer.h"

/* The warning that every format gives for a file that ends too early. */
void wpl_importer_note_cut(WplWriter *writer);
/* Tells of damage to a file that was streamed, or of a cut in its packing or in its own format. */
void wpl_importer_note_end(WplWriter *writer, WplPackedState packing, gboolean is_cut);

/* For a file that names no rank within it: the 3 of "job-rank3.json", or -1. */
int64_t wpl_rank_from_file_name(const char *path);
