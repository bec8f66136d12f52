# frozen_string_literal: true

require_relative 'last_answers'
require_relative 'parsed_answers'
require_relative 'replicas'

module PuppetX
  module Holdfast
    # Decides which answer a node gets: the service's, or in an outage the last one.
    class Classifier
      def initialize(replicas, last_answers)
        @replicas = replicas
        @last_answers = last_answers
        @parsed = ParsedAnswers.new
      end

      # A map with `classes`, `parameters` and perhaps `environment`.
      def classify(report)
        answer = @replicas.ask(report)
        Puppet.warning("holdfast has lost its database, so the answer for `#{report.name}` is stale") if answer.stale
        @parsed.parse(answer.yaml).tap { remember(report.name, answer) if report.from_node? }
      rescue Replicas::Unreachable => e
        last_answer(report, e.message)
      end

      private

      def remember(name, answer)
        answer.source == 'provisional' ? @last_answers.remove(name) : @last_answers.store(name, answer.yaml)
      end

      # Another compiler may have moved the node since, so an answer that would move the agent is not used.
      def last_answer(report, outage)
        yaml = @last_answers.fetch(report.name)
        raise Puppet::Error, "there is no last answer for `#{report.name}` from the past day: #{outage}" unless yaml

        answer = @parsed.parse(yaml)
        unless answer['environment'] == report.environment
          raise Puppet::Error, "the last answer for `#{report.name}` would move it from `#{report.environment}` " \
                               "to `#{answer['environment']}`, so it is not used: #{outage}"
        end
        Puppet.warning("using the stale last answer for `#{report.name}`: #{outage}")
        answer
      end
    end
  end
end
