package_test_options = test_options + {'suite': 'wide', 'timeout': 900,
                                       'depends': test_depends + cpu_test_helpers}
foreach name : ['wheel', 'from_sources', 'other_systems']
  test(name, python, args: [pytest, files('test_@0@.py'.format(name))], kwargs: package_test_options)
endforeach

foreach system : ['old-glibc', 'aarch64']
  foreach name : ['children', 'cuda', 'events', 'hazards', 'payloads', 'python']
    test('@0@ on @1@'.format(name, system), python,
         args: [files('systems.py'), system, files('../capture/test_@0@.py'.format(name))],
         kwargs: package_test_options)
  endforeach
endforeach
