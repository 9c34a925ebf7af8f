test(
  'analysis',
  executable(
    'test-analysis',
    '../report/fixture.c',
    'main.c',
    'test-details.c',
    'test-figures.c',
    'test-kernels.c',
    'test-medians.c',
    dependencies: [analysis_dep, cuda_headers_dep],
    include_directories: tests_include,
  ),
  suite: 'analysis',
  kwargs: test_options,
)

test(
  'stats and query',
  python,
  args: [pytest, files('test_jobs.py', 'test_ncu.py', 'test_query.py', 'test_stats.py')],
  suite: 'analysis',
  kwargs: test_options,
)

executable(
  'time-analysis',
  'time-analysis.c',
  dependencies: analysis_dep,
  include_directories: tests_include,
)

test(
  'occupancy',
  python,
  args: [pytest, files('test_gpu_occupancy.py')],
  kwargs: gpu_test_options,
)
