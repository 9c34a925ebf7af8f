#include "diagnosis/finding-json.h"

void wpl_code_line_write_json(WplJson *json, const WplCodeLine *line, const char *text)
{
  if (!line) {
    wpl_json_text(json, "source", NULL);
    return;
  }
  wpl_json_begin_object(json, "source");
  wpl_json_text(json, "file", line->file);
  wpl_json_int(json, "line", line->line);
  wpl_json_text(json, "function", line->function);
  wpl_json_text(json, "precision", wpl_code_line_precision(line));
  wpl_json_text(json, "text", text);
  wpl_json_end_object(json);
}

void wpl_finding_write_json(WplJson *json, const WplFinding *finding, const char *source_text)
{
  wpl_json_text(json, "rule", finding->rule);
  wpl_json_int(json, "cost_ns", finding->cost_ns);
  wpl_json_text(json, "summary", finding->summary);
  wpl_json_text(json, "cure", finding->cure);
  wpl_json_bool(json, "changes_results", finding->changes_results);
  wpl_json_known_int(json, "predicted_gain_ns", finding->gain_ns, finding->gain_ns >= 0);
  wpl_json_int(json, "max_gain_ns", finding->max_gain_ns);
  wpl_json_bool(json, "after_other_fixes", finding->is_further);
  double n_steps = MAX(1, finding->n_steps);
  wpl_json_known_int(json, "step_ns", (int64_t)((double)finding->length_ns / n_steps),
                     finding->n_steps > 0);
  wpl_json_known_int(json, "predicted_step_ns",
                     (int64_t)((double)(finding->length_ns - finding->gain_ns) / n_steps),
                     finding->n_steps > 0 && finding->gain_ns >= 0);
  wpl_code_line_write_json(json, finding->source, source_text);
  wpl_json_begin_object(json, "evidence");
  wpl_json_int(json, "start_ns", finding->worst.start);
  wpl_json_int(json, "end_ns", finding->worst.end);
  wpl_json_end_object(json);
}
