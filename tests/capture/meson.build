# The programs that are recorded. Like users' programs they are not sanitized, since a sanitizer
# stands in for the same functions as the collector.
target_options = {
  'dependencies': [cuda_headers_dep, dl_dep, dependency('threads')],
  'override_options': unsanitized,
}
other_preload = files('programs/other-preload.c')
targets = [
  shared_library('other-preload', other_preload, kwargs: target_options),
  executable('blocking-calls', 'programs/blocking-calls.c', kwargs: target_options),
  executable('static-program', other_preload, c_args: '-DPROGRAM', link_args: '-static',
             override_options: unsanitized),
  executable('sanitized-program', other_preload, c_args: '-DPROGRAM',
             override_options: 'b_sanitize=address'),
]
if have_cuda
  foreach name : ['annotations', 'children', 'hazards', 'host-calls', 'payloads']
    targets += executable(name, 'programs' / name + '.c', kwargs: target_options)
  endforeach
  targets += shared_library('cuda', 'programs/cuda-stand-in.c', soversion: 1,
                            kwargs: target_options)
  targets += shared_library('nccl-stand-in', 'programs/nccl-stand-in.c', kwargs: target_options)
  targets += executable('ordinary-solver', 'programs/ordinary-solver.c', c_args: '-g',
                        kwargs: target_options)
endif

# These analyze how the programs' own time passes, which other tests would take from them.
foreach name : ['causes', 'ordinary']
  test(name, python, args: [pytest, files('test_' + name + '.py')], suite: 'capture',
       kwargs: test_options + {'depends': test_depends + targets, 'is_parallel': false,
                               'priority': -5})
endforeach

foreach name : ['children', 'cuda', 'events', 'graph_origins',
                'hazards', 'identity', 'keeping', 'native_lines', 'nccl', 'options', 'uploads',
                'payloads', 'real_context', 'secrets', 'source_lines', 'watch', 'wire']
  test(name, python, args: [pytest, files('test_' + name + '.py')], suite: 'capture',
       kwargs: test_options + {'depends': test_depends + targets})
endforeach

test('watch-triggers', python, args: [pytest, files('test_watch_triggers.py')], suite: 'wide',
     kwargs: test_options + {'depends': test_depends + targets})
test('c-libraries', python, args: [pytest, files('test_c_libraries.py')], suite: 'wide',
     kwargs: test_options)
test('pytorch', python, args: [pytest, files('test_pytorch.py')], suite: 'wide',
     kwargs: test_options + {'timeout': 900, 'depends': test_depends + targets})
test('capture', python, args: [pytest, files('gpu/test_gpu.py')], kwargs: gpu_test_options)
test('context-on-gpu', python, args: [pytest, files('gpu/test_gpu_context.py')],
     kwargs: gpu_test_options)
test('watch-on-gpu', python, args: [pytest, files('gpu/test_gpu_watch.py')],
     kwargs: gpu_test_options)
