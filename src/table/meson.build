table_deps = [report_dep, dependency('yajl')]
table_lib = static_library(
  'warpline-table',
  files(
    'batches.c',
    'digits.c',
    'json.c',
    'layout.c',
    'name-filter.c',
    'print.c',
    'row-source.c',
    'table.c',
    'top-rows.c',
    'units.c',
  ),
  c_pch: gio_pch,
  dependencies: table_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
table_dep = declare_dependency(link_with: table_lib, dependencies: table_deps)
