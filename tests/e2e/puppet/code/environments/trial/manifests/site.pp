# The fact `trial` chooses how a run goes.
case $facts['trial'] {
  'changes': { exec { '/bin/true': } }
  'fails': { exec { '/bin/false s3cret': } }
  'uncompilable': { include no_such_class }
  'invalid': { file { 'relative': ensure => file } }
  'cycle': { notify { 'a': } -> notify { 'b': } -> Notify['a'] }
  'held back': { exec { '/bin/true': noop => true } }
  default: {}
}
