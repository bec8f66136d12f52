# @summary Makes a Puppet Server classify its nodes with holdfast, and report their runs to it.
#
# @param urls The replicas, in the order in which they are tried.
# @param mode `terminus` runs inside Puppet Server. `enc` runs `holdfast enc` for each request.
#   `watch` leaves the present classifier in charge, and only reports runs.
# @param reports Whether the report processor tells holdfast how each run ended. Other processors stay.
# @param token A token with the role `classifier`. Without one, the host's certificate needs that role.
# @param timeout Seconds to wait for each replica.
# @param refresh Whether a timer keeps the last answers current. It needs the `holdfast` binary.
# @param manage_services Whether to restart Puppet Server after a change, and to start the timer.
# @param binary The `holdfast` binary, which this class does not install.
# @param user The user that Puppet Server runs as.
# @param group That user's group.
# @param confdir Puppet Server's `confdir`.
# @param codedir Puppet Server's `codedir`. The plugins go in its `modules`, where every environment finds them.
# @param ssldir The host's `ssldir`.
# @param certname The host's certificate in it.
# @param class_readers The certificates that may list each environment's classes, for `holdfast env sync --server`.
#   They can also read the defaults of class parameters. With none, the rule is removed.
# @param auth_conf Puppet Server's `auth.conf`, which gets a line with that rule.
# @param facts_dir Where Puppet Server saves facts, if that is not a usual place.
# @param vardir Puppet Server's `vardir`. By default the one that `facts_dir` is in, or else the package's.
# @param config_dir Where `client.toml` and the token go.
# @param cache_dir Where the last answers are kept.
# @param unit_dir Where the timer's units go.
class holdfast::compiler (
  Array[Holdfast::Url, 1]          $urls,
  Enum['terminus', 'enc', 'watch'] $mode            = 'terminus',
  Boolean                          $reports         = true,
  Optional[Sensitive[String[1]]]   $token           = undef,
  Integer[1, 600]                  $timeout         = 5,
  Boolean                          $refresh         = $mode == 'enc',
  Boolean                          $manage_services = true,
  Holdfast::Path                   $binary          = '/usr/bin/holdfast',
  Pattern[/\A[\w-]+\z/]            $user            = 'puppet',
  Pattern[/\A[\w-]+\z/]            $group           = $user,
  Holdfast::Path                   $confdir         = $settings::confdir,
  Holdfast::Path                   $codedir         = $settings::codedir,
  Holdfast::Path                   $ssldir          = $settings::ssldir,
  Pattern[/\A[\w.-]+\z/]           $certname        = $trusted['certname'],
  Array[Pattern[/\A[\w.-]+\z/]]    $class_readers   = [$certname],
  Holdfast::Path                   $auth_conf       = "${confdir.regsubst('(?<=/puppetlabs)/puppet$', '')}/puppetserver/conf.d/auth.conf",
  Optional[Holdfast::Path]         $facts_dir       = undef,
  Holdfast::Path                   $vardir          = $facts_dir ? {
    /\A(.+)\/(server_data|yaml)\/facts\/?\z/ => $1,
    default => $confdir ? {
      '/etc/puppetlabs/puppet' => '/opt/puppetlabs/server/data/puppetserver',
      '/etc/puppet'            => '/var/lib/puppetserver',
      default                  => $settings::vardir,
    },
  },
  Holdfast::Path                   $config_dir      = '/etc/holdfast',
  Holdfast::Path                   $cache_dir       = '/var/cache/holdfast',
  Holdfast::Path                   $unit_dir        = '/etc/systemd/system',
) {
  $client_file = "${config_dir}/client.toml"
  $token_file = $token.then |$_| { "${config_dir}/compiler.token" }
  $path = ['/opt/puppetlabs/bin', '/usr/local/bin', '/usr/bin', '/bin']

  contain holdfast::compiler::class_lists
  contain holdfast::compiler::client
  contain holdfast::compiler::plugins
  contain holdfast::compiler::refresh
  $prepared = Class['holdfast::compiler::client', 'holdfast::compiler::plugins']

  $puppet_conf = $mode ? {
    'terminus' => { 'node_terminus' => 'holdfast' },
    'enc'      => { 'external_nodes' => "${binary} enc --config ${client_file}", 'node_terminus' => 'exec' },
    'watch'    => {},
  }

  if $manage_services {
    exec { 'holdfast: restart Puppet Server':
      command     => 'systemctl try-restart puppetserver.service',
      path        => $path,
      refreshonly => true,
    }
    Exec <| tag == 'holdfast_restarts_server' |> ~> Exec['holdfast: restart Puppet Server']
    File <| tag == 'holdfast_restarts_server' |> ~> Exec['holdfast: restart Puppet Server']
  }

  # Puppet 5 refuses a file that has `[server]`.
  $section = if versioncmp($facts['puppetversion'], '7.0.0') < 0 { 'master' } else { 'server' }
  $flags = "--section ${section} --config ${confdir}/puppet.conf"
  # A server that cannot classify cannot compile its own repair, so a missing binary must stop the switch.
  $guard = $mode ? { 'enc' => "test -x ${binary} && ", default => '' }
  $puppet_conf.each |$key, $value| {
    exec { "holdfast: set ${key}":
      command  => "${guard}puppet config set ${key} '${value}' ${flags}",
      unless   => "test \"$(puppet config print ${key} ${flags})\" = '${value}'",
      path     => $path,
      provider => 'shell',
      require  => $prepared,
      tag      => 'holdfast_restarts_server',
    }
  }

  $listed = "puppet config print reports ${flags} | tr -d ' ' | tr , '\\n'"
  $others = "others=$(${listed} | grep -vx -e holdfast -e none -e '' | paste -sd , -)"
  $wanted = $reports ? { true => '${others:+$others,}holdfast', false => '${others:-none}' }
  $negation = $reports ? { true => '', false => '! ' }
  exec { 'holdfast: set reports':
    command  => "${others}; puppet config set reports \"${wanted}\" ${flags}",
    unless   => "${negation}${listed} | grep -qx holdfast",
    path     => $path,
    provider => 'shell',
    require  => $prepared,
    tag      => 'holdfast_restarts_server',
  }
}
