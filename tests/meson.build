test_env.set('G_TEST_SRCDIR', meson.current_source_dir())
test_env.set('G_TEST_BUILDDIR', meson.current_build_dir())
test_env.set('G_DEBUG', 'fatal-criticals')
test_env.set('G_SLICE', 'always-malloc')
test_env.set('LC_ALL', 'C.UTF-8')
test_env.set('LSAN_OPTIONS', 'print_suppressions=0:suppressions=' +
             meson.current_source_dir() / 'support/leaks.supp')
test_env.set('PYTHONDONTWRITEBYTECODE', '1')
test_env.set('PYTHONPATH', meson.current_source_dir())
test_env.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')
test_env.set('WARPLINE_BUILD_DIR', meson.project_build_root())
test_env.set('WARPLINE_SANITIZED', get_option('b_sanitize') == 'none' ? '' : '1')

tests_include = include_directories('.')
python = find_program(get_option('test_python'), required: false, disabler: true)

# A C test:      test(NAME, executable(…), suite: SUITE, kwargs: test_options)
# A Python test: test(NAME, python, args: [pytest, files(…)], suite: SUITE, kwargs: test_options)
test_options = {'env': test_env, 'protocol': 'tap', 'timeout': 300, 'depends': test_depends}
# Each needs the GPU to itself. They come last, because Meson lets all earlier tests end first.
gpu_test_options = test_options + {'suite': 'gpu', 'is_parallel': false, 'priority': -10,
                                   'timeout': 1800}
pytest = files('support/run_pytest.py')

subdir('report')
subdir('capture')
subdir('remote')
subdir('mpi')
subdir('cpu')
subdir('formats')
subdir('fuzz')
subdir('analysis')
subdir('diagnosis')
subdir('job')
subdir('scorecard')
subdir('steps')
subdir('python')
subdir('share')
subdir('shell')
subdir('languages')
subdir('packages')
if get_option('b_sanitize') == 'thread'
  subdir('races')
endif
if have_gui
  subdir('timeline')
  subdir('ui')
endif
