project(
  'warpline',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
app_id = 'org.warpline.Warpline'

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wstrict-prototypes',
    '-Wvla',
    '-Wno-format-nonliteral',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

# The build folder mirrors an installation: programs in one folder, and what they load in
# `private_dir`, found relative to the running program so that an installation can be moved.
#
# A wheel holds the same installation, which pip puts into the environment's folder. To meson-python
# that folder is {datadir}, and no other of Meson's folders but {bindir} can lead there.
for_wheel = get_option('wheel')
folders = {'private': get_option('libdir') / 'warpline', 'data': get_option('datadir'),
           'locale': get_option('localedir'), 'man': get_option('mandir')}
private_dir = for_wheel ? get_option('datadir') / folders['private'] : folders['private']
data_dir = for_wheel ? get_option('datadir') / folders['data'] : folders['data']
locale_dir = for_wheel ? get_option('datadir') / folders['locale'] : folders['locale']
man_dir = for_wheel ? get_option('datadir') / folders['man'] : folders['man']
if for_wheel
  wheel_python = import('python').find_installation()
endif

# Pinning the API level keeps the code buildable on Debian 12 and free of warnings on newer stacks.
glib_dep = declare_dependency(
  dependencies: [dependency('gio-unix-2.0', version: '>= 2.74'), cc.find_library('m')],
  compile_args: [
    '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
    '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  ],
)
sqlite_dep = dependency('sqlite3', version: '>= 3.37')
zstd_dep = dependency('libzstd', version: '>= 1.4')
pangocairo_dep = dependency('pangocairo', required: get_option('gui'))
adwaita_dep = dependency('libadwaita-1', version: '>= 1.2', required: get_option('gui'))
sourceview_dep = dependency('gtksourceview-5', version: '>= 5.6', required: get_option('gui'))
have_gui = pangocairo_dep.found() and adwaita_dep.found() and sourceview_dep.found()

# Rooms add to these: what must be built before tests run, and where tests find it.
test_depends = []
test_env = environment()

subdir('capture')
subdir('src')
subdir('data')
if have_gui
  subdir('ui')
endif
subdir('po')
if not for_wheel
  subdir('tests')
endif

install_data('README.md', 'CHANGELOG.md', 'LICENSE', install_dir: data_dir / 'doc/warpline')
install_subdir('docs', install_dir: data_dir / 'doc/warpline')

summary({'window': have_gui}, bool_yn: true)
