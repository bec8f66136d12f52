# @summary The client's settings, token and cache folder.
# @api private
class holdfast::compiler::client {
  $owner = { owner => $holdfast::compiler::user, group => $holdfast::compiler::group }

  # Its mode is left alone, since a holdfast server on this host keeps secrets there.
  file { $holdfast::compiler::config_dir:
    ensure => directory,
  }

  file { $holdfast::compiler::cache_dir:
    ensure => directory,
    mode   => '0700',
    *      => $owner,
  }

  file { $holdfast::compiler::client_file:
    ensure  => file,
    mode    => '0644',
    content => epp('holdfast/client.toml.epp'),
  }

  if $holdfast::compiler::token {
    file { $holdfast::compiler::token_file:
      ensure  => file,
      mode    => '0600',
      content => $holdfast::compiler::token,
      backup  => false,
      before  => File[$holdfast::compiler::client_file],
      *       => $owner,
    }
  }
}
