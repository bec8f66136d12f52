# @summary Lets `holdfast env sync --server` read each environment's classes, which Puppet Server denies by default.
# @api private
class holdfast::compiler::class_lists {
  $file = $holdfast::compiler::auth_conf
  $readers = $holdfast::compiler::class_readers.map |$name| { "\"${name}\"" }.join(', ')
  $rule_name = 'name: "holdfast class lists"'
  $request = 'match-request: {path: "/puppet/v3/environment_classes", type: path, method: get}'
  # No other file in conf.d may add to the rules, so this one gets a last line that does.
  $rule = "authorization.rules += {${rule_name}, ${request}, allow: [${readers}], sort-order: 400}"

  $remove = "sed -i --follow-symlinks '/{${rule_name},/d' ${file}"
  if $readers == '' {
    [$command, $is_done] = [$remove, "! grep -qF '{${rule_name},' ${file}"]
  } else {
    [$command, $is_done] = ["${remove} && sed -i --follow-symlinks '\$a ${rule}' ${file}", "grep -qxF '${rule}' ${file}"]
  }

  exec { 'holdfast: allow class lists':
    command  => $command,
    onlyif   => "test -f ${file}",
    unless   => $is_done,
    path     => $holdfast::compiler::path,
    provider => 'shell',
    tag      => 'holdfast_restarts_server',
  }
}
