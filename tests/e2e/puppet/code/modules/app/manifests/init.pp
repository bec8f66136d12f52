# Shows in the catalog what depends on order and on the types of keys.
class app {
  notify { 'install':
    message => [getvar('yumrepos::mirror'), $::rules.keys, $::ports[443]],
  }
}
