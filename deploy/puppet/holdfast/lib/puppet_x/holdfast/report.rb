# frozen_string_literal: true

require 'json'
require 'time'

module PuppetX
  module Holdfast
    # What one of Puppet's requests tells holdfast about a node.
    class Report
      NAME = /\A[a-z0-9_][a-z0-9._-]{0,252}\z/.freeze
      TRUSTED_KEYS = %w[authenticated certname domain hostname extensions].freeze

      attr_reader :name, :facts

      # The name as it goes into a URL.
      def self.node_name(certname)
        name = certname.to_s.downcase(:ascii)
        NAME.match?(name) ? name : raise(Puppet::Error, "holdfast: #{name.inspect} is not a legal node name")
      end

      def self.clock
        Process.clock_gettime(Process::CLOCK_MONOTONIC)
      end

      def initialize(request, trusted)
        @name = Report.node_name(request.key)
        @request = request
        @trusted = trusted
        @facts = request.options[:facts] if request.options[:facts].is_a?(Puppet::Node::Facts)
        @received = Report.clock
      end

      # False for `puppet lookup` and for previews of a catalog, whose facts and certificate are not the node's.
      def from_node?
        return false unless @trusted.respond_to?(:certname) && @trusted.authenticated == 'remote'
        # An agent with `node_name_value` asks under another name, but its facts still name its certificate.
        return run? && (facts.nil? || facts.values['clientcert'] == @trusted.certname) if renamed?

        # `puppet lookup` makes up the trusted data of a remote request, but has no run.
        run? || @request.remote?
      end

      # Where the agent is.
      def environment
        @request.environment.to_s
      end

      # Made for each attempt, because the facts age while a replica hangs.
      def body
        fields = facts ? fact_fields.merge(age: (Report.clock - @received).round(3)) : {}
        JSON.generate(fields.merge(trusted_fields), max_nesting: false)
      end

      private

      def run?
        !@request.options[:transaction_uuid].nil?
      end

      def renamed?
        @trusted.certname != @request.key
      end

      def fact_fields
        @fact_fields ||= {
          facts: plain(facts.values),
          # Marks a copy that reaches a second replica as a duplicate.
          timestamp: (facts.timestamp.is_a?(Time) ? facts.timestamp : Time.now).iso8601(9),
          collected_in: (environment if from_node?),
          run: @request.options[:transaction_uuid]&.to_s
        }.compact
      end

      # A preview of a catalog brings its own trusted data, as a plain map.
      def trusted_fields
        is_known = @trusted.is_a?(Hash) ? !@trusted.empty? : @trusted&.authenticated == 'remote'
        return {} unless is_known && (@trusted.is_a?(Hash) || from_node? || !renamed?)

        { trusted: trusted_data(@trusted.to_h) }
      end

      def trusted_data(all)
        plain(all.select { |key| TRUSTED_KEYS.include?(key) }).merge(external(plain(all['external'])))
      end

      # holdfast would refuse the whole request for trusted data past its limit.
      def external(data)
        return {} if data.nil? || data.empty?

        json = JSON.generate(data, max_nesting: false)
        parsed_bytes = json.bytesize + (48 * json.count(',:[')) + (688 * json.count('{'))
        return { 'external' => data } if json.bytesize <= 56 * 1024 && parsed_bytes <= 224 * 1024

        Puppet.warning("holdfast: `trusted.external` of `#{name}` is too large to send, so rules find it missing")
        {}
      end

      # JSON cannot hold invalid text, `NaN` or Ruby's own types.
      def plain(value)
        case value
        when Hash then value.each_with_object({}) { |(key, item), all| all[text(key)] = plain(item) }
        when Array then value.map { |item| plain(item) }
        else literal?(value) ? value : text(value)
        end
      end

      def literal?(value)
        value.is_a?(Float) ? value.finite? : value.is_a?(Integer) || [true, false, nil].include?(value)
      end

      def text(value)
        value.to_s.dup.force_encoding(Encoding::UTF_8).scrub
      end
    end
  end
end
