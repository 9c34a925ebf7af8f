examples_dir = data_dir / 'warpline/examples'

threads_example = executable(
  'threads',
  'threads.c',
  c_args: '-DWPL_HAVE_NVTX=@0@'.format(have_cuda.to_int()),
  dependencies: [cuda_headers_dep, dl_dep, dependency('threads')],
  override_options: unsanitized,
  install: true,
  install_dir: private_dir / 'examples',
)
test_depends += threads_example
install_data('patterns.cu', 'threads.c', install_dir: examples_dir)

# nvcc is slow, and a sanitized build has nothing to add. Its default target includes PTX, which any
# later GPU can run. It links for the system that it runs on, so a wheel has only the source.
nvtx_cpp_header = have_cuda and cc.has_header('nvtx3/nvtx3.hpp', args: cuda_args)
if nvcc.found() and nvtx_cpp_header and get_option('b_sanitize') == 'none' and not for_wheel
  test_depends += custom_target(
    'patterns',
    input: 'patterns.cu',
    output: 'patterns',
    command: [nvcc, '-O2', '-o', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
    install: true,
    install_dir: private_dir / 'examples',
  )
endif
