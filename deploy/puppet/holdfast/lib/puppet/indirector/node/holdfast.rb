# frozen_string_literal: true

require 'puppet/node'
require 'puppet/indirector/code'
require_relative '../../../puppet_x/holdfast/classifier'
require_relative '../../../puppet_x/holdfast/report'
require_relative '../../../puppet_x/holdfast/settings'

module Puppet
  class Node
    # Chosen by `node_terminus = holdfast`.
    class Holdfast < Puppet::Indirector::Code
      desc 'Ask holdfast, sending the facts and the certificate data. Settings are in `$confdir/holdfast.yaml`.'

      def find(request)
        report = PuppetX::Holdfast::Report.new(request, Puppet.lookup(:trusted_information) { nil })
        answer = classifier.classify(report)
        node = Puppet::Node.new(request.key, classes: answer['classes'], parameters: answer['parameters'])
        node.environment = environment(answer['environment'], request)
        node.fact_merge(report.facts)
        node
      end

      private

      # A provisional answer names none, so that the agent stays where it is. Given a name, Puppet loads the
      # environment from disk again, which only a compilation needs.
      def environment(name, request)
        stays = name.nil? || (request.remote? && name == request.environment.to_s)
        stays ? request.environment : name
      end

      def classifier
        settings = PuppetX::Holdfast::Settings.current
        unless settings.equal?(@settings)
          last_answers = PuppetX::Holdfast::LastAnswers.new(settings.cache_dir)
          @classifier = PuppetX::Holdfast::Classifier.new(PuppetX::Holdfast::Replicas.new(settings), last_answers)
          @settings = settings
        end
        @classifier
      end
    end
  end
end
