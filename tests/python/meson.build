test(
  'python',
  python,
  args: [pytest, files('test_notebook.py', 'test_script.py')],
  suite: 'python',
  kwargs: test_options,
)
test('python-api', python, args: [pytest, files('test_api.py')], suite: 'python', kwargs: test_options)
# ./dev test --suite wide installs this Python, which has the readers of Arrow and Parquet.
dask_python = meson.project_build_root() / 'dask/bin/python'
test(
  'python-arrow',
  find_program('sh'),
  args: ['-c', 'if [ -x "$0" ]; then exec "$0" "$@"; else echo "1..0 # SKIP needs pyarrow"; fi',
         dask_python, pytest, files('test_arrow.py', 'test_parquet.py')],
  suite: 'wide',
  kwargs: test_options + {'depends': test_depends + generate_job},
)
test('notebook', python, args: [pytest, files('test_gpu.py')], kwargs: gpu_test_options)
