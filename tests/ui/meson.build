subdir('harness')

# The files of one process share an X server and a window. There are two processes, and they start
# first, since one for all would outlast the other tests together.
some_files = []
the_others = [meson.current_source_dir()]
foreach name : ['compare', 'details', 'panes', 'search', 'selection', 'steps', 'timeline']
  some_files += meson.current_source_dir() / 'test_@0@.py'.format(name)
  the_others += '--ignore=' + some_files[-1]
endforeach

foreach name, arguments : {'timeline and panes': some_files, 'window': the_others}
  test(
    name,
    python,
    args: [pytest, arguments],
    suite: 'ui',
    priority: 10,
    kwargs: test_options + {'depends': test_depends + cpu_test_helpers + [probe], 'timeout': 900},
  )
endforeach
