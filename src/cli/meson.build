cli_sources = files('command.c', 'main.c')
cli_deps = [record_dep, formats_dep, compare_dep, share_dep]

subdir('recording')
subdir('viewing')
subdir('analysis')
subdir('diagnosis')
subdir('files')
subdir('job')

warpline = executable(
  'warpline',
  cli_sources,
  c_pch: gio_pch,
  dependencies: cli_deps,
  # The tests start it thousands of times, and the sanitizers' megabytes of data are slow to relocate.
  link_args: get_option('b_sanitize').startswith('address') ? '-no-pie' : [],
  install: true,
)
test_depends += warpline
test_env.set('WARPLINE', warpline.full_path())
