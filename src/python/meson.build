# The module needs only the standard library, so one copy serves every Python 3.9 and later.
python_dir = data_dir / 'warpline/python'
install_data('export_parquet.py', 'jupyter_kernel.py', install_dir: python_dir)
install_subdir('warpline', install_dir: python_dir, exclude_directories: ['__pycache__'])

# `warpline jupyter` in the build folder finds the sources through this link.
run_command('ln', '-sfn', meson.current_source_dir(), meson.current_build_dir() / 'source', check: true)

if for_wheel
  # The environment's own copy. meson-python takes each path once, so this one is through the link.
  # Anything in platlib would tie the wheel to one release of Python.
  install_subdir(meson.current_build_dir() / 'source/warpline', exclude_directories: ['__pycache__'],
                 install_dir: wheel_python.get_install_dir(pure: true))
else
  # Where the system's Python looks, on Debian and Ubuntu.
  install_symlink(
    'warpline',
    install_dir: 'lib/python3/dist-packages',
    pointing_to: '../../..' / python_dir / 'warpline',
  )
endif
