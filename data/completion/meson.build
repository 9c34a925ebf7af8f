install_data(
  'warpline.bash',
  rename: 'warpline',
  install_dir: data_dir / 'bash-completion/completions',
)
# Debian's zsh looks in one folder under /usr, and in another under any other prefix.
zsh_folder = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
install_data('_warpline', install_dir: data_dir / 'zsh' / zsh_folder)
