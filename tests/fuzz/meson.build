# Each target's name, and what it needs besides the formats.
fuzz_targets = {
  'chrome': [],
  'nsys': [],
  'perfetto': [],
  'report': declare_dependency(
    compile_args: '-DTESTS_DIR="@0@"'.format(meson.project_source_root() / 'tests'),
    dependencies: [analysis_dep, diagnosis_dep, sqlite_dep],
  ),
  'ring': declare_dependency(link_args: '-Wl,--wrap=wpl_binary_symbols,--wrap=wpl_binaries_hold_all', dependencies: agent_dep),
  'wire': dependency('libzstd'),
  'xplane': [],
}

fuzz_lib = static_library(
  'fuzz',
  get_option('libfuzzer') ? ['fuzz.c'] : ['driver.c', 'fuzz.c'],
  dependencies: formats_dep,
  include_directories: tests_include,
)
foreach name, deps : fuzz_targets
  executable(
    'fuzz-' + name,
    'fuzz-' + name + '.c',
    link_whole: fuzz_lib,
    link_args: get_option('libfuzzer') ? ['-fsanitize=fuzzer'] : [],
    dependencies: [formats_dep, deps],
    include_directories: tests_include,
  )
endforeach

test('fuzz', python, args: [pytest, files('test_fuzz.py')], suite: 'fuzz', kwargs: test_options)
