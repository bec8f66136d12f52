AllCops:
  # Puppet 7 and its server's JRuby.
  TargetRubyVersion: 2.7
  NewCops: enable
  SuggestExtensions: false
  Exclude: ['.venv/**/*', 'target/**/*']
