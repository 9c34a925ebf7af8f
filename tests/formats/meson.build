foreach name : ['chrome', 'export', 'folders', 'nsys', 'nsys_python', 'open', 'perfetto', 'producers',
  'protobuf', 'xplane']
  test(
    name,
    python,
    args: [pytest, files('test_' + name + '.py')],
    suite: 'formats',
    kwargs: test_options,
  )
endforeach
test('trace-processor', python, args: [pytest, files('test_trace_processor.py')], suite: 'wide',
     kwargs: test_options)
