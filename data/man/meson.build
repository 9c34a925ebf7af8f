install_data('warpline.1', install_dir: man_dir / 'man1')
if have_gui
  install_man('warpline-ui.1')
endif

commands = '''analyze cancel diff doctor export fetch import info jupyter launch profile query
              sessions shutdown snapshot start stats status stop summarize what-if'''.split()
if have_gui
  commands += ['render', 'view']
endif
foreach command : meson.can_run_host_binaries() ? commands : []
  test_depends += custom_target(
    output: 'warpline-@0@.1'.format(command),
    command: [find_program('help-to-man.sh'), warpline, command],
    capture: true,
    install: true,
    install_dir: man_dir / 'man1',
  )
endforeach
