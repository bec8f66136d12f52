AllCops:
  # The Ruby in Puppet 5's packages.
  TargetRubyVersion: 2.4
  NewCops: enable
  SuggestExtensions: false
  Exclude: ['.venv/**/*', 'target/**/*', 'deploy/rpm/*.spec']
