# Its parameters come from Hiera.
class tuned (String $banner = 'default', String $level = 'default') {
}
