# `./dev translate` updates the translations, and tests/languages checks that they are complete.
test_depends += import('i18n').gettext('warpline', install_dir: locale_dir)[0]
