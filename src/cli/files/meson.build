cli_sources += files(
  'export.c',
  'group.c',
  'import.c',
  'info.c',
  'input.c',
  'output.c',
  'progress-line.c',
  'python.c',
  'siblings.c',
  'step-filter.c',
)
