# Its parameters show in the catalog what the classifier sent.
class probe (Hash $given, Hash $top_scope = $::awkward, String $unset = 'default') {
}
