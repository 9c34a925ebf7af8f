test(
  'timeline',
  executable(
    'test-timeline',
    'fixture.c',
    'test-pixels.c',
    'test-rows.c',
    'test-selection.c',
    'test-steps.c',
    'test-view.c',
    dependencies: timeline_dep,
    include_directories: tests_include,
  ),
  suite: 'timeline',
  kwargs: test_options,
)
test(
  'render',
  python,
  args: [pytest, files('test_kept.py', 'test_render.py')],
  suite: 'timeline',
  kwargs: test_options,
)
