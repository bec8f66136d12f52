AllCops:
  # The JRuby in Puppet Server 7.
  TargetRubyVersion: 2.6
  NewCops: enable
  SuggestExtensions: false
  Exclude: ['.venv/**/*', 'target/**/*']
