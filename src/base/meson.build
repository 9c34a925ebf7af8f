config = configuration_data()
config.set_quoted('WPL_VERSION', meson.project_version())
config.set_quoted('WPL_APP_ID', app_id)
config.set_quoted('GETTEXT_PACKAGE', 'warpline')
config.set_quoted('WPL_PRIVATE_DIR', folders['private'])
config.set_quoted('WPL_DATA_DIR', folders['data'])
config.set_quoted('WPL_BIN_DIR', get_option('bindir'))
config.set_quoted('WPL_LOCALE_DIR', folders['locale'])
config.set10('WPL_HAVE_GUI', have_gui)
configure_file(output: 'config.h', configuration: config)

base_lib = static_library(
  'warpline-base',
  files(
    'background.c',
  'error.c',
    'escapes.c',
    'install.c',
    'median.c',
  'option-word.c',
    'output-file.c',
    'parallel.c',
    'progress.c',
    'shell.c',
    'spreadsheet.c',
    'text.c',
    'units.c',
  ),
  include_directories: src_include,
  dependencies: glib_dep,
  pic: true,
)
base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: src_include,
  dependencies: glib_dep,
)
