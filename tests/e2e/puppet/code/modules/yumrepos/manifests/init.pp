# Sets a variable that the class `app` reads.
class yumrepos {
  $mirror = 'mirror.example.test'
  notify { 'repository': }
}
