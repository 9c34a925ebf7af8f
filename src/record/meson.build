record_sources = files(
  'builder.c',
  'channel.c',
  'doctor.c',
  'local-transport.c',
  'option-readers.c',
  'option-table.c',
  'option-values.c',
  'options-message.c',
  'options.c',
  'output-name.c',
  'part-copy.c',
  'part-file.c',
  'part-place.c',
  'recorder-events.c',
  'recorder-watch.c',
  'recorder.c',
  'session-server.c',
  'sessions.c',
  'watch-options.c',
)
subdir('ssh')

record_lib = static_library(
  'warpline-record',
  record_sources,
  c_pch: gio_pch,
  dependencies: formats_dep,
  pic: true,
)
record_dep = declare_dependency(link_with: record_lib, dependencies: formats_dep)
