# frozen_string_literal: true

require 'json'
require_relative 'report'

module PuppetX
  module Holdfast
    # What holdfast keeps of an agent's report.
    class RunResult
      TURN = /\ALocal environment: '(\w+)' doesn't match server specified (node )?environment '(\w+)'/.freeze
      NO_CATALOG = 'Could not retrieve catalog'
      # Puppet Server wraps the cause in these.
      WRAPPING = /\A#{NO_CATALOG} from remote server: Error \d+ on SERVER: (Server Error: )?/.freeze
      LONGEST_ERROR = 300
      MOST_TURNS = 9

      attr_reader :name

      def initialize(report)
        @name = Report.node_name(report.host)
        @received = Report.clock
        @fields = outline(report).merge(route(report)).merge(counts(report)).compact
      end

      def age
        Report.clock - @received
      end

      # Made for each attempt, because a result ages while it waits.
      def body
        JSON.generate(@fields.merge(age: age.round(3)))
      end

      private

      def outline(report)
        errors = messages(report, %i[err alert emerg crit])
        no_catalog = errors.find { |message| message.start_with?(NO_CATALOG) }
        {
          outcome: outcome(report, no_catalog),
          run: report.transaction_uuid&.to_s,
          environment: report.environment.to_s[/\A\w+\z/],
          error: (no_catalog || errors.first)&.sub(WRAPPING, '')&.slice(0, LONGEST_ERROR)
        }
      end

      # A failed compile reads `unchanged` if the agent had a catalog to fall back on.
      def outcome(report, no_catalog)
        return 'compile_failed' if no_catalog || report.cached_catalog_status == 'on_failure'
        return 'failed' if report.status == 'failed'
        return 'noop' if report.noop

        report.cached_catalog_status == 'explicitly_requested' ? 'cached' : 'ok'
      end

      # Only the log tells where the agent started.
      def route(report)
        turns = messages(report, %i[notice]).map { |message| TURN.match(message) }.compact.first(MOST_TURNS)
        return { restarts: 0 } if turns.empty?

        { path: [turns.first[1]] + turns.map { |turn| turn[3] }, restarts: turns.count { |turn| turn[2].nil? } }
      end

      def counts(report)
        {
          changes: metric(report, 'resources', 'changed')&.to_i,
          failures: metric(report, 'resources', 'failed')&.to_i,
          seconds: metric(report, 'time', 'total')&.round(3)
        }
      end

      def metric(report, group, name)
        value = report.metrics[group]&.[](name)
        value if value.is_a?(Numeric) && value.between?(0, 1e9)
      end

      def messages(report, levels)
        lines = report.logs.select { |line| levels.include?(line.level) }
        lines.map { |line| line.message.to_s.dup.force_encoding(Encoding::UTF_8).scrub }
      end
    end
  end
end
