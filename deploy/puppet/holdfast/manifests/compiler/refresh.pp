# @summary The timer that runs `holdfast cache refresh`.
# @api private
class holdfast::compiler::refresh {
  $unit = "${holdfast::compiler::unit_dir}/holdfast-cache-refresh"
  $files = ["${unit}.service", "${unit}.timer", "${unit}.service.d", "${unit}.service.d/puppet.conf"]
  $timer = 'holdfast-cache-refresh.timer'

  if $holdfast::compiler::refresh {
    file {
      default:
        ensure => file,
        mode   => '0644';
      "${unit}.service":
        content => file('holdfast/holdfast-cache-refresh.service');
      "${unit}.timer":
        content => file('holdfast/holdfast-cache-refresh.timer');
      "${unit}.service.d":
        ensure => directory;
      "${unit}.service.d/puppet.conf":
        content => epp('holdfast/refresh.conf.epp');
    }

    if $holdfast::compiler::manage_services {
      exec { 'holdfast: reload systemd':
        command     => 'systemctl daemon-reload',
        path        => $holdfast::compiler::path,
        refreshonly => true,
        subscribe   => File[$files],
      }
      ~> service { $timer:
        ensure   => running,
        enable   => true,
        provider => 'systemd',
        require  => Class['holdfast::compiler::client'],
      }
    }
  } else {
    file { $files:
      ensure => absent,
      force  => true,
      backup => false,
    }

    if $holdfast::compiler::manage_services {
      exec { 'holdfast: stop the timer':
        command => "systemctl disable --now ${timer}",
        onlyif  => "test -e ${unit}.timer",
        path    => $holdfast::compiler::path,
        before  => File[$files],
      }
    }
  }
}
