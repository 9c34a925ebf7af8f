package_test_options = test_options + {'suite': 'wide', 'timeout': 900,
                                       'depends': test_depends + cpu_test_helpers}
foreach name : ['wheel', 'from_sources', 'other_systems']
  test(name, python, args: [pytest, files('test_@0@.py'.format(name))], kwargs: package_test_options)
endforeach

# The emulator has no robust futexes, so the agent waits ten seconds for each CUDA process that has
# ended. `children` has one of those.
host_tests = ['children', 'events', 'hazards', 'payloads', 'python']
foreach system, names : {'old-glibc': host_tests + 'cuda', 'aarch64': host_tests}
  foreach name : names
    test('@0@ on @1@'.format(name, system), python,
         args: [files('systems.py'), system, files('../capture/test_@0@.py'.format(name))],
         kwargs: package_test_options)
  endforeach
endforeach
