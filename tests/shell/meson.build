test('shell', python, args: [pytest, files('test_shell.py')], suite: 'shell', kwargs: test_options)

test('as-nsys', python, args: [pytest, files('test_as_nsys.py')], suite: 'shell',
     kwargs: test_options)

test('manual', python, args: [pytest, files('test_manual.py')], suite: 'shell',
     kwargs: test_options)
