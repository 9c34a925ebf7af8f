test(
  'diagnosis',
  executable(
    'test-diagnosis',
    '../report/fixture.c',
    'program.c',
    'test-busy.c',
    'test-excerpts.c',
    'test-hangs.c',
    'test-idle.c',
    'test-meaning.c',
    'test-replay-graph.c',
    'test-rules.c',
    'test-slices.c',
    'test-what-if.c',
    dependencies: diagnosis_dep,
    include_directories: tests_include,
  ),
  suite: 'diagnosis',
  kwargs: test_options,
)

test(
  'analyze and diff',
  python,
  args: [pytest, files('test_analyze.py', 'test_diff.py', 'test_hangs.py', 'test_source_lines.py')],
  suite: 'diagnosis',
  kwargs: test_options,
)

test(
  'what-if',
  python,
  args: [pytest, files('test_what_if.py', 'test_pipelines.py')],
  suite: 'diagnosis',
  kwargs: test_options,
)

test(
  'a busy GPU',
  python,
  args: [pytest, files('test_busy.py', 'test_gradients.py')],
  suite: 'diagnosis',
  kwargs: test_options,
)

test(
  'operators',
  python,
  args: [pytest, files('test_operators.py')],
  suite: 'diagnosis',
  kwargs: test_options,
)

test(
  'findings on a GPU',
  python,
  args: [pytest, files('gpu/test_habits.py')],
  kwargs: gpu_test_options,
)
