# frozen_string_literal: true

require 'puppet'

Puppet::Reports.register_report(:holdfast) do
  desc 'Tell holdfast how each run ended. Settings are in `$confdir/holdfast.yaml`.'

  def process
    # Loaded here, since a `LoadError` that is not rescued fails the agent's request and skips later processors.
    require_relative '../../puppet_x/holdfast/outbox'
    PuppetX::Holdfast::Outbox.shared.deliver(PuppetX::Holdfast::RunResult.new(self))
  rescue StandardError, ScriptError => e
    Puppet.warning("holdfast: cannot report the run of `#{host}`: #{e.message}")
  end
end
