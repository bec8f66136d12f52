# @summary Installs the node terminus, the report processor and the Hiera backend outside any environment, so that all have them.
# @api private
class holdfast::compiler::plugins {
  $modules = "${holdfast::compiler::codedir}/modules"
  $target = "${modules}/holdfast_terminus"

  # Not a file resource, which would clash with other code that manages this folder.
  exec { 'holdfast: make the global module folder':
    command => "install -d -m 0755 ${modules}",
    creates => $modules,
    path    => $holdfast::compiler::path,
    before  => File[$target],
  }

  $folders = ['', '/lib', '/lib/puppet', '/lib/puppet/indirector', '/lib/puppet/indirector/node',
  '/lib/puppet/functions', '/lib/puppet/reports', '/lib/puppet_x', '/lib/puppet_x/holdfast']
  file { $folders.map |$folder| { "${target}${folder}" }:
    ensure => directory,
    mode   => '0755',
  }

  $parts = [
    'classifier', 'http', 'java_client', 'last_answers', 'outbox', 'parsed_answers', 'replicas', 'report', 'run_result',
    'settings',
  ]
  $entries = ['puppet/indirector/node/holdfast', 'puppet/reports/holdfast']
  $sources = $entries + ['puppet/functions/holdfast_data'] + $parts.map |$part| { "puppet_x/holdfast/${part}" }
  $sources.each |$source| {
    file { "${target}/lib/${source}.rb":
      ensure  => file,
      mode    => '0644',
      content => file("${module_directory('holdfast')}/lib/${source}.rb"),
      tag     => 'holdfast_restarts_server',
    }
  }

  # An environment's `modulepath` can leave the global modules out, but Puppet Server always looks in its `libdir`.
  $libdir = "${holdfast::compiler::vardir}/lib"
  $entries.each |$entry| {
    $link = "${libdir}/${entry}.rb"
    exec { "holdfast: link ${entry}":
      command  => "install -d -m 0755 \"$(dirname ${link})\" && ln -sfn ${target}/lib/${entry}.rb ${link}",
      onlyif   => "test -d ${holdfast::compiler::vardir}",
      unless   => "test \"$(readlink ${link})\" = ${target}/lib/${entry}.rb",
      path     => $holdfast::compiler::path,
      provider => 'shell',
      require  => File["${target}/lib/${entry}.rb"],
      tag      => 'holdfast_restarts_server',
    }
  }

  file { "${holdfast::compiler::confdir}/holdfast.yaml":
    ensure  => file,
    mode    => '0644',
    content => epp('holdfast/holdfast.yaml.epp'),
    require => Class['holdfast::compiler::client'],
  }
}
