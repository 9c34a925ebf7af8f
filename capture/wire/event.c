#include "wire/event.h"

static const char *end_of(const WplEventRecord *event)
{
  return (const char *)event + event->record.size;
}

/* A sound record ends in NUL, so every text that starts within it ends there. */
static const char *after_text(const char *end, const char *text)
{
  return text < end ? text + strlen(text) + 1 : text;
}

bool wpl_arguments_read(const char **next, const char *end, WplArgument *argument)
{
  if (*next >= end || !**next)
    return false;
  *argument = (WplArgument){(unsigned char)**next, *next + 1};
  const char *value = after_text(end, argument->key);
  size_t left = end - value;
  if (argument->type >= WPL_ARGUMENT_LIST) {
    *next = value;
  } else if (argument->type >= WPL_ARGUMENT_TEXT && left > 0) {
    argument->text = value;
    *next = after_text(end, value);
  } else if (left >= sizeof argument->bits) {
    memcpy(&argument->bits, value, sizeof argument->bits);
    *next = value + sizeof argument->bits;
  } else {
    return false;
  }
  return true;
}

bool wpl_event_read_argument(const WplEventRecord *event, const char **next, WplArgument *argument)
{
  return wpl_arguments_read(next, end_of(event), argument);
}

WplEventParts wpl_event_parts(const WplEventRecord *event)
{
  const char *name = (const char *)(event + 1), *domain = after_text(end_of(event), name);
  const char *arguments = after_text(end_of(event), domain), *next = arguments;
  for (WplArgument argument; wpl_event_read_argument(event, &next, &argument);)
    continue;
  return (WplEventParts){name, domain < end_of(event) ? domain : "", arguments, next - arguments};
}
